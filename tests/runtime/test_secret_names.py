import pytest
from oraculum_runtime.core.secret_names import is_secret_column, is_secret_parameter, is_secret_variable


@pytest.mark.parametrize(
    ("is_secret", "secrets", "others"),
    [
        (is_secret_variable, "SECRET_KEY DB_PASS DB_PASSWORD HASH_SALT API_TOKEN", "TOKEN_URL KEY_FILE USE_AUTH"),
        (is_secret_column, "api_key token_hash secret_answer totp", "author keyword design"),
        (is_secret_parameter, "apiKey Authorization signature pin passcode", "page shipping"),
    ],
)
def test_names_of_secrets_are_told_from_others(is_secret, secrets, others):
    assert list(filter(is_secret, f"{secrets} {others}".split())) == secrets.split()
