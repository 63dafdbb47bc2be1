import importlib

from oraculum_runtime.hooks import imports
from oraculum_runtime.process import patches


def patched(name):
    patches.install(())
    module = importlib.import_module(name)
    assert imports.failures == []
    return module


def test_werkzeug_makes_a_cheap_hash_and_still_checks_a_costly_one(source):
    security = patched("werkzeug.security")
    made = [security.generate_password_hash("word", *method) for method in ([], ["pbkdf2"], ["pbkdf2:sha1:900"])]
    assert [one.partition("$")[0] for one in made] == ["scrypt:128:8:1", "pbkdf2:sha256:1", "pbkdf2:sha1:900"]
    assert all(security.check_password_hash(one, "word") and not security.check_password_hash(one, "x") for one in made)


def test_bcrypt_makes_a_cheap_hash(source):
    bcrypt = patched("bcrypt")
    for salt in (bcrypt.gensalt(), bcrypt.gensalt(30), bcrypt.gensalt(rounds=30, prefix=b"2b")):
        made = bcrypt.hashpw(b"word", salt)
        assert made.startswith(b"$2b$04$") and bcrypt.checkpw(b"word", made) and not bcrypt.checkpw(b"x", made)


def test_passlib_makes_a_cheap_hash(source):
    context = patched("passlib.context").CryptContext(["pbkdf2_sha256", "sha512_crypt"])
    made = context.hash("word")
    assert made.startswith("$pbkdf2-sha256$1$") and context.verify("word", made) and not context.verify("x", made)
    assert patched("passlib.hash").bcrypt_sha256.default_rounds == 4


def test_django_makes_a_cheap_hash_that_it_does_not_want_to_make_again(source):
    hasher = patched("django.contrib.auth.hashers").PBKDF2PasswordHasher()
    made = hasher.encode("word", hasher.salt())
    assert made.startswith("pbkdf2_sha256$1$") and hasher.verify("word", made) and not hasher.must_update(made)
