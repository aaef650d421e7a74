"""However a URL is mistyped, its password is not shown. Only the test's own server is ever named."""

import re
import traceback

import pytest

from dbml.database.connection import Database
from dbml.database.health import describe
from dbml.database.urls import parse_url, storable_url
from dbml.errors import DbmlError

REFUSED = [
    "postgresql:///etl:Kiwi-9x@HOST/dwh",
    "postgresql:////etl:Kiwi-9x@HOST/dwh",
    "postgresql:/etl:Kiwi-9x@HOST/dwh",
    "postgresql//etl:Kiwi-9x@HOST/dwh",
    "postgresql:etl:Kiwi-9x@HOST/dwh",
    "etl:Kiwi-9x@HOST/dwh",
    "postgresql://etl;Kiwi-9x@HOST/dwh",
    "postgresql://etl%3AKiwi-9x@HOST/dwh",
    "postgresql://etl/Kiwi-9x@HOST/dwh",
    "postgresql://etl:Kiwi-9x/dwh",
    "postgresql://etl:Kiwi-9x%40HOST/dwh",
    "postgresql://etl%3AKiwi-9x%40HOST/dwh",
    "postgresql:///etl%3AKiwi-9x%40HOST",
    "postgresql://etl:Kiwi@9x@HOST/dwh",
    "postgresql://etl:a@Kiwi/9x@HOST/dwh",
    "postgresql://etl:a@Kiwi?9x@HOST/dwh",
    "postgresql://etl:a@Kiwi#9x@HOST/dwh",
    "postgresql://etl@HOST:Kiwi-9x/dwh",
    "postgresql://HOST;user=etl;password=Kiwi-9x",
    "postgresql://HOST/dwh;password=Kiwi-9x",
    "postgresql://HOST/dwh&password=Kiwi-9x",
    "postgresql://HOST/dwh password=Kiwi-9x",
    "postgresql://HOST/dwh?password:Kiwi-9x",
    "postgresql://HOST/dwh?sslmode=require;password=Kiwi-9x",
    "postgresql://HOST/dwh?sslmode=require?password=Kiwi-9x",
    "postgresql://HOST:5432/dwh?password=a@Kiwi-9x",
    "postgresql://HOST?password=a@Kiwi-9x",
    "postgresql:///dwh?host=HOST&port=Kiwi-9x",
    "jdbc:postgresql://HOST/dwh?password=Kiwi-9x",
    "host=HOST user=etl password=Kiwi-9x",
    "postgresql://host=HOST user=etl password=Kiwi-9x",
    "postgresql:///host=HOST user=etl password=Kiwi-9x",
    "oracle://etl/Kiwi-9x@HOST:1521/dwh",
    "oracle://?dsn=etl/Kiwi-9x%40HOST",
    "sqlite://etl:Kiwi-9x@HOST/dwh",
    "sqlite:///etl:Kiwi-9x@HOST/dwh",
    "sqlite:///postgresql://etl:Kiwi-9x@HOST/dwh",
]
LOGINS = ["etl:Kiwi-9x", "etl Kiwi-9x", "etl@Kiwi-9x", "etl.Kiwi-9x", "etlKiwi-9x", "Kiwi-9x:etl", "Kiwi-9x" * 12]
OPTIONS = ["password=Kiwi-9x", "password=a&Kiwi=9x", "pasword=Kiwi-9x", "user=Kiwi-9x", "sslmode=Kiwi-9x"]


def assert_shows_no_password(error):
    assert not re.search("Kiwi|9x", "".join(traceback.format_exception(error)) + repr(error))


@pytest.mark.parametrize("url", REFUSED)
def test_a_misplaced_password_is_refused_before_any_connection(url):
    with pytest.raises(DbmlError, match="Cannot read the database URL") as raised:
        Database(url)

    assert_shows_no_password(raised.value)
    assert "user:password@host" in describe(raised.value)


@pytest.mark.parametrize(
    ("login", "option"), [*((login, "") for login in LOGINS), *(("etl", option) for option in OPTIONS)]
)
def test_the_servers_reply_does_not_repeat_a_password(postgres_server, login, option):
    with Database(f"{postgres_server.url(user=login)}&{option}") as database:
        with pytest.raises(DbmlError, match="Cannot open postgresql:///postgres: ") as raised:
            database.connect()

        assert_shows_no_password(raised.value)
        assert "Kiwi" not in database.name + repr(database)


@pytest.mark.parametrize("password", ["Ki/wi", "Ki#wi", "Ki:wi", "Ki;wi", "Ki?w=i", "12/wi", "Ki wi"])
def test_a_password_needs_no_escape_but_for_an_at_sign(password):
    url = parse_url(f"postgresql://me@corp:{password}@[::1]:5433/dwh?sslmode=require")

    assert (url.username, url.password, url.host, url.database) == ("me@corp", password, "::1", "dwh")


def test_a_password_among_the_options_is_used_but_not_shown_or_stored():
    url = parse_url("postgresql://etl@HOST/dwh?password=Kiwi%409x&sslmode=require")

    assert url.password == "Kiwi@9x"
    assert "Kiwi" not in repr(url)
    assert storable_url(url) == "postgresql+psycopg://etl@HOST/dwh?sslmode=require"


@pytest.mark.parametrize("text", ["postgresql:/etl:Kiwi@9x@HOST/dwh", "user=etl password='Kiwi 9x'"])
def test_a_url_given_in_place_of_a_file_is_not_repeated_whole(text):
    assert not re.search("Kiwi|9x", describe(FileNotFoundError(2, "No such file", text)))
