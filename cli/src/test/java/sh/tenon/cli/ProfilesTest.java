package sh.tenon.cli;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import software.amazon.awssdk.auth.credentials.ProfileCredentialsProvider;
import software.amazon.awssdk.profiles.ProfileFile;

/** The SDK loads these kinds of profile by reflection. None of them is signed in, so nothing is called. */
class ProfilesTest {
    private static final String CONFIG = """
            [profile session]
            sso_session = nobody-is-signed-in
            sso_account_id = 123456789012
            sso_role_name = operator
            [sso-session nobody-is-signed-in]
            sso_region = us-east-1
            sso_start_url = https://example.invalid/start
            [profile console]
            region = us-east-1
            login_session = arn:aws:iam::123456789012:user/nobody-is-signed-in
            """;

    @ParameterizedTest
    @CsvSource({"session, run aws sso login", "console, You must re-authenticate"})
    void aProfileThatSignsInThroughABrowserGetsAsFarAsItsToken(String profile, String complaint) {
        ProfileFile file = ProfileFile.builder()
                .content(CONFIG)
                .type(ProfileFile.Type.CONFIGURATION)
                .build();
        try (var credentials = ProfileCredentialsProvider.builder()
                .profileFile(file)
                .profileName(profile)
                .build()) {
            assertThatThrownBy(credentials::resolveCredentials).hasMessageContaining(complaint);
        }
    }
}
