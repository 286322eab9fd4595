"""A worker that takes lines of JSON and answers within a time limit."""

import pytest

from casewright.runtime.json_worker import JsonWorker


@pytest.fixture
def start():
    workers = []

    def started(program):
        workers.append(JsonWorker("-I", "-u", "-c", program))
        return workers[-1]

    yield started
    for worker in workers:
        worker.kill()


def test_answers_come_in_the_order_of_their_messages(start):
    worker = start("while True: print(input())")
    worker.send(["two\nlines", "é"])
    worker.send({"n": 1})
    assert [worker.receive(60), worker.receive(60)] == [["two\nlines", "é"], {"n": 1}]


def test_a_late_worker_gives_no_answer(start):
    assert start("input()").receive(0.05) is None


def test_a_worker_that_dies_within_an_answer_gives_none_and_can_still_be_written_to(start):
    worker = start("print('[1, ', end='')")
    assert worker.receive(60) is None
    worker.send("anyone there?")
    assert worker.receive(60) is None
