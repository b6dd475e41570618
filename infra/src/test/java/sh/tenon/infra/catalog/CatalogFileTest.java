package sh.tenon.infra.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.catalog.InstanceType;

class CatalogFileTest {
    private static final String ENTRY = """
            {"InstanceType": "m5.large", "ProcessorInfo": {"SupportedArchitectures": ["x86_64"]}, "VCpuInfo": {"DefaultVCpus": 2},
             "MemoryInfo": {"SizeInMiB": 8192}, "NetworkInfo": {"MaximumNetworkInterfaces": 3, "Ipv4AddressesPerInterface": 10},
             "Zones": ["us-west-2a"], "OnDemandPrice": 0.096}""";
    private static final String FILE = "{\"Region\": \"us-west-2\", \"InstanceTypes\": [" + ENTRY + "]}";

    @TempDir
    Path folder;

    @Test
    void theBundledCatalogModelsItsSpotPricesAndSaysSo() {
        Catalog catalog = CatalogFile.bundled();
        assertThat(catalog.types())
                .hasSize(797)
                .allSatisfy(type -> assertThat(type.spotPrices().values())
                        .allMatch(price -> price > 0.29 * type.onDemandPrice() && price < 0.49 * type.onDemandPrice()));
        assertThat(catalog.spotModelled()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
    void readsAFileAsWindowsSavesIt(String charset) throws IOException {
        Path file = Files.write(
                folder.resolve("c.json"), ("\uFEFF" + FILE.replace("\n", "\r\n")).getBytes(Charset.forName(charset)));
        assertThat(CatalogFile.read(file).types())
                .extracting(InstanceType::onDemandPrice)
                .containsExactly(0.096);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0.096          | -1          | InstanceTypes[0] (m5.large): OnDemandPrice is -1
            0.096          | "cheap"     | OnDemandPrice is "cheap"
            "DefaultVCpus" | "Cpus"      | VCpuInfo.DefaultVCpus is missing
            8192           | 81.5        | MemoryInfo.SizeInMiB is 81.5
            "m5.large"     | {}          | InstanceType is {}
            "Zones":       | "Zones"     | c.json:3: the catalog is not valid JSON
            "Region"       | "Place"     | with a Region
            """)
    void namesWhatIsWrong(String right, String wrong, String message) throws IOException {
        Path file = Files.writeString(folder.resolve("c.json"), FILE.replace(right, wrong));
        assertThatThrownBy(() -> CatalogFile.read(file))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(message);
    }
}
