import json
from dataclasses import replace

import pytest
from chat_server import completion
from scipy.stats import binomtest
from sklearn.metrics import f1_score
from toy_task import with_splits

import boxwrench
from boxwrench import BoxwrenchError, BoxwrenchWarning
from boxwrench.services.chat import ChatModel
from boxwrench.study.llm_baseline import score_chat_model


@pytest.fixture(scope="module")
def task():
    return boxwrench.load_task("example")


def truth_of(task):
    names = [task.classes[label] for label in task.test.labels]
    return dict(zip(task.test.rows.texts, names, strict=True))


def test_accuracy_counts_non_answers_as_wrong_and_has_wilsons_interval(chat, task):
    truth = truth_of(task)
    chat.answer = lambda data: truth[data["text"]] if len(data["text"]) % 3 else "no idea"
    with pytest.warns(BoxwrenchWarning, match="count as wrong"):
        line = score_chat_model(task, ChatModel("m"), "accuracy", rows=40)["m, zero-shot"]
    right = sum(len(data["text"]) % 3 > 0 for data in chat.data)
    interval = binomtest(right, 40).proportion_ci(method="wilson")
    assert (line.score, line.low, line.high) == pytest.approx((right / 40, *interval))
    assert line.note == f"40 test rows; counted as wrong: {40 - right} not a class"


@pytest.mark.parametrize("reply", [completion("", "length"), completion("", "content_filter"), "?"])
def test_no_answers_make_no_score(chat, task, reply):
    chat.answer = lambda data: reply
    with pytest.raises(BoxwrenchError, match="named no class"):
        score_chat_model(task, ChatModel("m"), "accuracy", rows=5)


@pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")
@pytest.mark.parametrize("average", ["macro", "binary"])
def test_f1_agrees_with_scikit_learn(chat, task, average):
    if average == "binary":
        test = replace(task.test, labels=task.test.labels % 2)
        task = replace(with_splits(task, test=test), classes=("no", "yes"))
    truth = truth_of(task)
    chat.answer = lambda data: truth[data["text"]] if len(data["text"]) % 3 else "no idea"
    [line] = score_chat_model(task, ChatModel("m"), f"{average}_f1", rows=40).values()
    gold = [truth[data["text"]] for data in chat.data]
    wrong = {"no": "yes", "yes": "no"}
    said = [chat.answer(data) for data in chat.data]
    said = [s if s == g else wrong.get(g, s) for s, g in zip(said, gold, strict=True)]
    options = {"pos_label": "yes"} if average == "binary" else {"labels": sorted(set(gold))}
    assert line.score == pytest.approx(f1_score(gold, said, average=average, **options))
    assert line.low < line.score < line.high


def test_shots_cover_the_classes_and_are_never_scored(chat, task):
    same_rows = task.test.take(range(60))
    crossed = with_splits(task, valid=same_rows, test=same_rows)
    shots = len(set(same_rows.labels))
    chat.answer = lambda data: task.classes[0]
    assert list(score_chat_model(crossed, ChatModel("m"), "accuracy", shots)) == [
        f"m, {shots}-shot"
    ]
    turns = [message["content"] for message in chat.requests[0]["messages"][1:-1]]
    assert len(set(turns[1::2])) == shots
    assert len(chat.data) == 60 - shots
    assert not any(json.loads(turn) in chat.data for turn in turns[::2])


def test_a_study_shows_the_baseline_and_sends_nothing_unasked(chat, cli, task, tmp_path):
    truth = truth_of(task)
    chat.answer = lambda data: truth[data["text"]]
    study = ("crossover", "example", "--encoder", "none", "--seeds", 1, "--budgets", 20)
    study += ("--recipe", "paper", "--out", tmp_path / "study")
    asking = ("--llm-baseline", "oracle-9", "--llm-rows", 20)
    assert cli(*study, *asking, "--max-requests", 19).status == 2
    assert "add --llm-baseline" in cli(*study, "--llm-shots", 5).err
    assert cli(*study).status == 0
    assert not chat.requests
    finished = cli(*study, *asking)
    assert "Sending 20 requests" in finished.err
    results = json.loads((tmp_path / "study/results.json").read_text())
    assert results["references"]["oracle-9, zero-shot"]["score"] == 1
    for shown in (finished.out, (tmp_path / "study/report.html").read_text()):
        assert "oracle-9, zero-shot" in shown


@pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")
@pytest.mark.parametrize("shift", [0, 1])
def test_the_end_model_learns_the_chat_models_labels_for_the_budgets_rows(
    chat, task, shift, tmp_path
):
    names = [task.classes[(label + shift) % len(task.classes)] for label in task.whole.labels]
    said = dict(zip(task.whole.rows.texts, names, strict=True))
    chat.answer = lambda data: said[data["text"]]
    small = {"budgets": [30, 60], "seeds": 2, "encoder": "none", "recipe": "paper", "llm_rows": 5}
    results = boxwrench.crossover(task, llm_baseline="m", llm_labels=True, out=tmp_path, **small)
    assert "Supervised by the chat model</b>" in (tmp_path / "report.html").read_text()
    taught, supervised = results.curves["llm_labels"], results.curves["supervised"]
    if shift:
        assert max(point.mean for point in taught) < 0.1
    else:  # a model that is always right is as good as the clean labels
        assert taught == supervised
    note = results.references["m, zero-shot"].note
    assert f"{len(chat.requests) - 5} requests" in note
    assert note.endswith("; 0% right" if shift else "; 100% right")
    assert 60 < len(chat.requests) - 5 <= 120


@pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")
def test_a_budget_with_no_usable_answer_stops_the_study(chat, task):
    truth = truth_of(task)
    chat.answer = lambda data: truth.get(data["text"], "no idea")
    with pytest.raises(BoxwrenchError, match="any row of a budget of 3"):
        boxwrench.crossover(task, llm_baseline="m", llm_labels=True, budgets=[3], llm_rows=5)
