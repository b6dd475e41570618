package sh.tenon.lab.local.kubernetes;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.Node;
import sh.tenon.lab.local.aws.MotoControl;
import sh.tenon.lab.local.support.Disk;
import sh.tenon.lab.local.support.ToolInstaller;

/** A control plane that the lab's EKS describes, with the kubelets of the instances that join it and an EBS driver. */
public final class LabCluster implements AutoCloseable {
    public static final String VERSION = ToolInstaller.KUBERNETES_VERSION.replaceFirst("^(\\d+\\.\\d+).*", "$1");

    private final String name;
    private final ControlPlane plane;
    private final MotoControl moto;
    private final Kubelets kubelets;
    private final EbsDriver ebs;
    private final String addOns;

    public LabCluster(String name, ControlPlane plane, MotoControl moto) {
        this.name = name;
        this.plane = plane;
        this.moto = moto;
        addOns = Disk.read(Disk.extract(
                "/sh/tenon/lab/local/add-ons.yaml", plane.kubeconfig().resolveSibling("add-ons.yaml")));
        kubelets = new Kubelets(name, plane.client(), moto);
        ebs = new EbsDriver(plane.client());
        createInEks();
    }

    public static String instanceId(Node node) {
        String providerId = requireNonNullElse(node.getSpec().getProviderID(), "");
        return providerId.substring(providerId.lastIndexOf('/') + 1);
    }

    public String name() {
        return name;
    }

    public ControlPlane plane() {
        return plane;
    }

    public Kubelets kubelets() {
        return kubelets;
    }

    public void createInEks() {
        moto.call(
                "create_cluster", name, plane.endpoint().toString(), plane.caPem(), VERSION, ControlPlane.SERVICE_CIDR);
    }

    /** Applies the add-ons that a new EKS cluster has. */
    public void applyAddOns() {
        plane.apply(addOns);
    }

    @Override
    public void close() {
        kubelets.close();
        ebs.close();
        plane.close();
    }
}
