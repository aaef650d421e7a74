"""Each target gets each message once, whatever the list, the targets and the messages do."""

import logging
import re
from contextlib import suppress
from itertools import permutations

import pytest

from dbml import times
from dbml.alerts.conditions import Condition
from dbml.alerts.delivery import deliver
from dbml.alerts.kinds import BLOCKED
from dbml.alerts.outbox import post
from dbml.alerts.targets import Target
from dbml.database.connection import Database
from dbml.errors import DbmlError
from dbml.operations.doctor import doctor
from tests.support.logs import execute
from tests.support.nights import select
from tests.support.webhooks import SECRET


def ids(messages):
    return [re.search(r"Id (\w+)", message["message"])[1] for message in messages]


def post_blocked(database, *subjects):
    with database.writing() as session:
        post(session, [Condition(BLOCKED, name, name, "it stopped.") for name in subjects], 0, is_addressed=True)


def try_to_deliver(database, *receivers):
    with suppress(DbmlError):
        deliver(database, [receiver.url for receiver in receivers])


def undelivered(database):
    return select(database, "select last_error from dbml_alerts where delivered_at is null")["last_error"].tolist()


def test_nothing_is_lost_while_the_receiver_is_down(database, receiver, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.refuses = lambda _: True
    for name in "abc":
        post_blocked(database, name)
        with pytest.raises(DbmlError, match="Target 1 of DBML_ALERT_URL") as raised:
            deliver(database, [receiver.url])
    receiver.refuses = lambda _: False
    for _ in range(2):
        deliver(database, [receiver.url])

    stored = select(database, "select * from dbml_alert_messages order by message_key")
    assert ids(receiver.taken) == stored["message_id"].tolist()
    assert set(ids(receiver.refused)) == set(ids(receiver.taken))
    assert SECRET not in caplog.text + str(raised.value) + stored.to_csv()


def test_one_bad_target_or_message_holds_up_no_other(database, receiver, start_receiver):
    picky = start_receiver()
    picky.refuses = lambda message: "Blocked: a" in message["title"]
    post_blocked(database, "a", "b", "c")
    for _ in range(2):
        with pytest.raises(DbmlError, match=r"Target 1 .* did not take.* Target 3 .* not a URL") as raised:
            deliver(database, [picky.url, receiver.url.replace("json:", "http:"), f"nonsense://{SECRET}"])
    assert (len(picky.taken), len(receiver.taken)) == (2, 3)
    assert SECRET not in str(raised.value)


def test_delivery_holds_no_lock_and_has_one_sender(database, receiver):
    def write_meanwhile(_):
        with Database(database.url) as other:
            deliver(other, [receiver.url])
        return False

    receiver.refuses = write_meanwhile
    post_blocked(database, "a")
    deliver(database, [receiver.url])
    assert receiver.titles() == ["Blocked: a"]


def test_log_text_stays_text_and_a_storm_is_one_message(database, receiver, start_receiver):
    chat = start_receiver()
    post_blocked(database, "<!channel> @everyone [x](y) {0}\r\nBcc: <b>x", *map(str, range(40)))
    deliver(database, [receiver.url, f"mmost://127.0.0.1:{chat.server_port}/token"])
    (message,), (chatted,) = receiver.taken, chat.taken
    assert message["title"].startswith("[dbml] 41 alerts with 41 causes")
    assert "<!channel> @everyone [x](y) {0}  Bcc: <b>x" in message["message"]
    assert "everyone" in chatted["text"]
    assert not re.search(r"<!|<b|@e|\]\(", chatted["text"])
    assert len(select(database, "select * from dbml_alerts")) == 41


@pytest.mark.parametrize("order", ["ba", "cba", "b", "bab", "acb"])
def test_a_changed_list_of_targets_loses_and_repeats_nothing(database, receiver, start_receiver, order):
    targets = {"a": receiver, "b": start_receiver(), "c": start_receiver()}
    targets["b"].refuses = lambda _: True
    post_blocked(database, "a")
    try_to_deliver(database, targets["a"], targets["b"])
    targets["b"].refuses = lambda _: False

    for _ in range(2):
        deliver(database, [targets[name].url for name in order])

    assert [len(target.taken) for target in targets.values()] == [1, 1, order.count("c")]
    assert undelivered(database) == []


def test_targets_parted_by_commas_are_known_apart(database, receiver, start_receiver):
    down = start_receiver()
    down.refuses = lambda _: True
    post_blocked(database, "a")
    for urls in permutations([receiver.url, down.url]):
        with pytest.raises(DbmlError):
            deliver(database, [",".join(urls)])

    assert len(receiver.taken) == 1


def test_a_targets_key_is_of_no_use_in_another_database(receiver):
    assert (
        Target(receiver.url, 1).key("salt") == Target(receiver.url, 2).key("salt") != Target(receiver.url, 1).key("x")
    )


def test_a_stored_position_does_not_pass_for_the_only_target_left(database, receiver):
    post_blocked(database, "a")
    execute(database, "update dbml_alert_messages set settled_targets = '1'")

    deliver(database, [receiver.url])

    assert receiver.titles() == ["Blocked: a"]


@pytest.mark.parametrize("filler", ["x", "é", "*_", "@a "])
@pytest.mark.parametrize(
    ("url", "limit"), [("mmost://127.0.0.1:{}/token", 4000), ("rocket://a/b@127.0.0.1:{}/?mode=webhook", 1000)]
)
def test_a_long_message_is_shortened_to_its_services_limit(database, receiver, start_receiver, url, limit, filler):
    chat = start_receiver()
    chat.refuses = lambda message: len(message["text"]) > limit
    post_blocked(database, *(f"{number}{filler * 300}" for number in range(20)))

    deliver(database, [url.format(chat.server_port), receiver.url])

    ((shortened,), (whole,)) = chat.taken, receiver.taken
    assert chat.refused == []
    assert "20 alerts" in shortened["text"]
    assert "More in dbml" in shortened["text"]
    assert shortened["text"].endswith(ids([whole])[0])
    assert "More in dbml" not in whole["message"]


def test_a_limit_that_apprise_does_not_know_is_met_by_a_short_form(database, receiver):
    receiver.refuses = lambda message: len(message["message"]) > 500
    post_blocked(database, "a" * 900)
    for _ in range(5):
        try_to_deliver(database, receiver)

    assert (len(receiver.taken), undelivered(database)) == (1, [])
    assert receiver.titles()[0].startswith("Blocked: aaa")


def test_messages_that_are_always_refused_hold_up_no_other_and_are_given_up_aloud(database, receiver):
    receiver.refuses = lambda message: "poison" in message["title"]
    post_blocked(database, "poison 1", "poison 2", "poison 3", "good")
    try_to_deliver(database, receiver)
    assert receiver.titles() == ["Blocked: good"]
    try_to_deliver(database, receiver)

    with pytest.raises(DbmlError, match="Given up, and listed in dbml_alerts: 3"):
        deliver(database, [receiver.url])
    refused_count = len(receiver.refused)
    deliver(database, [receiver.url])

    assert receiver.titles()[1:] == ["An alert was refused"] * 3
    assert len(receiver.refused) == refused_count
    assert [error.partition(" of ")[0] for error in undelivered(database)] == ["Given up. Target 1"] * 3


def test_a_target_that_takes_nothing_is_given_up_after_three_days(database, receiver, monkeypatch):
    receiver.refuses = lambda _: True
    post_blocked(database, "a")
    given_up = []
    for day in range(1, 7):
        monkeypatch.setattr(times, "now_ms", lambda day=day: day * times.DAY_MS)
        receiver.refused.clear()
        try_to_deliver(database, receiver)
        given_up.append(undelivered(database)[0].startswith("Given up"))

    assert given_up == [False] * 4 + [True] * 2
    assert receiver.refused == []
    monkeypatch.setattr("dbml.operations.doctor.now_ms", lambda: 5 * times.DAY_MS)
    assert "given up" in next(check.message for check in doctor(database) if check.name == "alerts")
