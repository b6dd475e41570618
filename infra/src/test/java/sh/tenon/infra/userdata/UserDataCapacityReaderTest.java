package sh.tenon.infra.userdata;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.UserDataCapacity;

class UserDataCapacityReaderTest {
    @ParameterizedTest
    @CsvSource(delimiter = ';', quoteCharacter = '`', textBlock = """
      sysctl -w vm.nr_hugepages=512                                             ; hugepages-2Mi=1Gi
      echo 'vm.nr_hugepages = 1024' >> /etc/sysctl.conf                         ; hugepages-2Mi=2Gi
      echo 512 | sudo tee /proc/sys/vm/nr_hugepages                             ; hugepages-2Mi=1Gi
      echo 4 > /sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages        ; hugepages-1Gi=4Gi
      `  # sysctl -w vm.nr_hugepages=512`                                       ; ``
      sysctl -w vm.nr_hugepages=$PAGES                                          ; ``
      sysctl -w vm.nr_hugepages=99999999999999999999                            ; ``
      """)
    void readsTheHugePagesOfAScript(String line, String pages) {
        assertThat(UserDataCapacityReader.read(AmiFamily.AL2023, "#!/bin/bash\n" + line)
                        .hugePages())
                .hasToString(pages);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "not toml",
                "settings = 3",
                "settings.kernel.sysctl.\"vm.nr_hugepages\" = \"many\"",
                "settings.kernel.sysctl.\"vm.nr_hugepages\" = [1]"
            })
    void settingsThatMakeNoSenseDeclareNothing(String toml) {
        assertThat(UserDataCapacityReader.read(AmiFamily.BOTTLEROCKET, toml)).isEqualTo(UserDataCapacity.NONE);
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
        device-sharing-strategy = "timeslicing" ; has timeslicing, which is none of
        time-slicing.replica = 4                ; has replica, which is none of
        """)
    void aMisspeltSettingOfGpuSharingIsReported(String setting, String note) {
        NodeClass spec = NodeClass.builder("default", AmiFamily.BOTTLEROCKET)
                .userData("[settings.kubelet-device-plugins.nvidia]\n" + setting)
                .build();
        assertThat(UserDataCheck.ineffective(spec)).singleElement().asString().contains(note);
    }
}
