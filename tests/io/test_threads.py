import pickle
import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from boxwrench.errors import collecting_warnings, warn
from boxwrench.io import threads
from boxwrench.io.threads import Memo, one_blas_thread, thread_map


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 2)


def test_items_run_side_by_side_and_start_no_threads_of_their_own():
    both = threading.Barrier(2, timeout=60)

    def work(item):
        both.wait()
        warn(f"from {item}")
        inner = set(thread_map(lambda _: threading.get_ident(), range(4)))
        return item, inner == {threading.get_ident()}

    with collecting_warnings() as raised:
        assert list(thread_map(work, "ab")) == [("a", True), ("b", True)]
    assert sorted(map(str, raised)) == ["from a", "from b"]


def test_blas_gets_its_threads_back_only_when_the_last_fit_ends():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        with one_blas_thread:
            with one_blas_thread:
                pass
            assert counts() == {1}
        assert counts() == {2}


def test_a_memo_computes_once_and_keeps_the_latest():
    memo, computed = Memo(2), []

    def get(key):
        return memo.get(key, lambda: computed.append(key) or key.upper())

    assert list(thread_map(get, "aaaa")) == list("AAAA")
    assert list(map(get, "bacab")) == list("BACAB")
    assert computed == list("abcb")
    assert pickle.loads(pickle.dumps(memo)).get("b", lambda: "anew") == "anew"


def test_a_memo_keeps_no_failure():
    memo = Memo(1)
    with pytest.raises(ZeroDivisionError):
        memo.get("key", lambda: 1 / 0)
    assert memo.get("key", lambda: 1) == 1
