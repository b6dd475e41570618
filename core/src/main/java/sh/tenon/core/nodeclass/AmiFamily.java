package sh.tenon.core.nodeclass;

import java.util.Optional;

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

    public boolean windows() {
        return windowsBuild().isPresent();
    }

    /** The value of {@code node.kubernetes.io/windows-build}. */
    Optional<String> windowsBuild() {
        return switch (this) {
            case WINDOWS_2019 -> Optional.of("10.0.17763");
            case WINDOWS_2022 -> Optional.of("10.0.20348");
            case WINDOWS_2025 -> Optional.of("10.0.26100");
            default -> Optional.empty();
        };
    }
}
