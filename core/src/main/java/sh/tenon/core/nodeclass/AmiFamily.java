package sh.tenon.core.nodeclass;

/** How an image boots and joins. */
public enum AmiFamily {
    AL2("AL2"),
    AL2023("AL2023"),
    BOTTLEROCKET("Bottlerocket"),
    WINDOWS_2019("Windows2019"),
    WINDOWS_2022("Windows2022"),
    WINDOWS_2025("Windows2025"),
    CUSTOM("Custom");

    private final String spelling;

    AmiFamily(String spelling) {
        this.spelling = spelling;
    }

    /** As {@code amiFamily} has it. An alias has it in lower case. */
    public String spelling() {
        return spelling;
    }
}
