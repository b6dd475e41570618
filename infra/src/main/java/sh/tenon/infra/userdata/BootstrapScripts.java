package sh.tenon.infra.userdata;

import java.util.ArrayList;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** User data for the families that join by running a script from the image. */
final class BootstrapScripts {
    private BootstrapScripts() {}

    static String amazonLinux2(Bootstrap node) {
        ClusterAccess cluster = node.cluster();
        var command = new StringJoiner(" \\\n  ");
        command.add("/etc/eks/bootstrap.sh " + shell(cluster.name()));
        command.add("--apiserver-endpoint " + shell(cluster.endpoint()));
        command.add("--b64-cluster-ca " + shell(cluster.certificateAuthority()));
        if (cluster.ipv6()) command.add("--ip-family ipv6").add("--service-ipv6-cidr " + shell(cluster.serviceCidr()));
        node.dns().ifPresent(address -> command.add("--dns-cluster-ip " + shell(address)));
        command.add("--use-max-pods false");
        command.add("--kubelet-extra-args " + shell(flags(node, "%s=%s")));
        if (node.raid0()) command.add("--local-disks raid0");
        var parts = new ArrayList<>(Mime.partsOf(node.own(), Mime.SHELL));
        parts.add(Mime.part(Mime.SHELL, "#!/bin/bash\nset -ex\n" + command + "\n"));
        return Mime.join(parts);
    }

    static String windows(Bootstrap node) {
        // People paste whole blocks, and blocks do not nest.
        String own = node.own()
                .replaceFirst("(?is)^\\s*<powershell>(.*)</powershell>\\s*$", "$1")
                .strip();
        ClusterAccess cluster = node.cluster();
        String script = (own.isEmpty() ? "" : own + "\n")
                + "& \"$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1\""
                + " -EKSClusterName " + powershell(cluster.name())
                + " -APIServerEndpoint " + powershell(cluster.endpoint())
                + " -Base64ClusterCA " + powershell(cluster.certificateAuthority())
                + " -KubeletExtraArgs " + powershell(flags(node, "%s=\"%s\""))
                + node.dns()
                        .map(address -> " -DNSClusterIP " + powershell(address))
                        .orElse("");
        if (script.toLowerCase(Locale.ROOT).contains("</powershell>")) {
            throw new IllegalArgumentException(
                    "</powershell> would end the block before the node joins; give only the script's own lines");
        }
        return "<powershell>\n" + script + "\n</powershell>\n";
    }

    private static String flags(Bootstrap node, String form) {
        return node.kubeletFlags().entrySet().stream()
                .map(flag -> form.formatted(flag.getKey(), flag.getValue()))
                .collect(Collectors.joining(" "));
    }

    private static String shell(String text) {
        return "'" + text.replace("'", "'\\''") + "'";
    }

    /** PowerShell takes typographic single quotes for quotes too. */
    private static String powershell(String text) {
        return "'" + text.replaceAll("['\u2018-\u201B]", "$0$0") + "'";
    }
}
