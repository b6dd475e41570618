package sh.tenon.core.device;

/** A CEL selector of a DeviceClass or a request. Two with the same expression are equal. */
public interface DeviceSelector {
    String expression();

    /** @throws IllegalArgumentException if the expression fails, as for an attribute that the device lacks */
    boolean matches(Device device);
}
