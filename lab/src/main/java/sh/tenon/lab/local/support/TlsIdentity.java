package sh.tenon.lab.local.support;

import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.Base64;
import java.util.List;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** A fresh key and a self-signed certificate for 127.0.0.1: as PEM files, and as a TLS context that serves and trusts it. */
public record TlsIdentity(Path certificate, Path privateKey, Path publicKey, SSLContext tls) {
    private static final String ALIAS = "lab";
    private static final String PASSWORD = "unguarded";

    /** @param hostNames further names for which the certificate is good */
    public static TlsIdentity create(Path folder, String... hostNames) {
        Path file = folder.resolve("identity.p12");
        ChildProcess.run(
                List.of(
                        ChildProcess.jdk("keytool"),
                        "-J-XX:TieredStopAtLevel=1",
                        "-J-Dkeystore.pkcs12.keyPbeIterationCount=1",
                        "-J-Dkeystore.pkcs12.certPbeIterationCount=1",
                        "-J-Dkeystore.pkcs12.macIterationCount=1",
                        "-genkeypair",
                        "-keyalg",
                        "EC",
                        "-groupname",
                        "secp256r1",
                        "-alias",
                        ALIAS,
                        "-dname",
                        "CN=tenon-lab-" + UUID.randomUUID(),
                        "-ext",
                        "san=ip:" + Loopback.HOST
                                + Stream.of(hostNames)
                                        .map(name -> ",dns:" + name)
                                        .collect(Collectors.joining()),
                        "-ext",
                        "bc:c",
                        "-startdate",
                        "-1d",
                        "-validity",
                        "365",
                        "-keystore",
                        file.toString(),
                        "-storepass",
                        PASSWORD),
                "");
        try {
            KeyStore store = KeyStore.getInstance(file.toFile(), PASSWORD.toCharArray());
            var keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
            keys.init(store, PASSWORD.toCharArray());
            var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            trust.init(store);
            var tls = SSLContext.getInstance("TLS");
            tls.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
            var certificate = store.getCertificate(ALIAS);
            return new TlsIdentity(
                    pem(folder.resolve("tls.crt"), "CERTIFICATE", certificate.getEncoded()),
                    pem(
                            folder.resolve("tls.key"),
                            "PRIVATE KEY",
                            store.getKey(ALIAS, PASSWORD.toCharArray()).getEncoded()),
                    pem(
                            folder.resolve("tls.pub"),
                            "PUBLIC KEY",
                            certificate.getPublicKey().getEncoded()),
                    tls);
        } catch (IOException | GeneralSecurityException e) {
            throw new LabFailure("cannot read " + file, e);
        }
    }

    private static Path pem(Path file, String kind, byte[] der) {
        String text = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der);
        return Disk.write(file, "-----BEGIN %s-----\n%s\n-----END %s-----\n".formatted(kind, text, kind));
    }
}
