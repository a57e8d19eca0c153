"""Columns of the kind `text`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import tabtrial
from helpers import ROOT, houses, normalize, settings, trial
from projects import command
from tabtrial.core import paths
from tabtrial.data.tokenize import tokenize
from tabtrial.features.transformers.text import TextFeatures
from tabtrial.features.view import View

LINEAR = {"main": {"features": "zscore", "model": "linear"}}
SCRIPTS = {  # Praise, blame, filler, and what stands between words.
    "English": ("great lovely", "awful broken", "the door was a house and very old", " "),
    "Chinese": ("很好 漂亮", "糟糕 破旧", "房子 这个 我们 觉得 厨房 窗户 昨天 非常", ""),
    "Hindi": ("अच्छा सुंदर", "बुरा टूटा", "यह घर बहुत है और दरवाज़ा कल था", " "),
    "Thai": ("ดีมาก สวย", "แย่ พัง", "บ้าน นี้ ประตู ครัว เรา คิด ว่า มัน", ""),
    "emoji": ("😀 👍", "😡 👎", "the door was a house and very old", " "),
}


def reviews(rows=400, script="English", seed=0):
    random, (good, bad, filler, gap) = np.random.default_rng(seed), SCRIPTS[script]
    liked = random.random(rows) < 0.5

    def review(is_liked):
        words = [
            *random.choice(filler.split(), 8),
            random.choice((good if is_liked else bad).split()),
        ]
        return gap.join(random.permutation(words))

    return pd.DataFrame({"review": list(map(review, liked)), "liked": np.where(liked, "yes", "no")})


def chatter(rng, rows, vocabulary=300):
    words = np.array([f"w{number}x" for number in range(vocabulary)])
    return [" ".join(rng.choice(words, 12)) for _ in range(rows)]


def as_text(**sections):
    return settings({"model": "linear"}, data={"kinds": {"note": "text"}}, **sections)


def stored_terms(model):
    encoders = (encoder for part in model.parts for encoder in part.features.transformers)
    texts = (one.terms.tobytes().decode() for one in encoders if isinstance(one, TextFeatures))
    return {term for text in texts for term in text.split("\n")}


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_table_of_messages_alone_is_learned_in_any_script(script):
    result, new = (
        tabtrial.fit(reviews(script=script), "liked", studies=LINEAR),
        reviews(200, script, 1),
    )
    assert "review: text" in result.params
    assert roc_auc_score(new.liked, result.model.predict(new).probability_yes) > 0.97


def test_case_width_and_punctuation_make_no_difference():
    assert [
        text.split() for text in tokenize(["Don't BUY, it’s Ｂａｄ!", "dont buy its bad !"])
    ] == [["dont", "buy", "its", "bad", "!"]] * 2


def test_the_first_score_is_scikit_learn_s_ridge_on_its_tf_idf(rng):
    frame = pd.DataFrame({"note": chatter(rng, 500), "price": rng.normal(size=500)})
    result = trial(frame, as_text())
    [fold], rows = result.parts.dev.folds.folds, result.parts.dev.rows.frame
    train, new = rows.iloc[fold.train], rows.iloc[fold.validation]
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=3, binary=True, smooth_idf=False)
    y = (train.price - train.price.mean()) / train.price.std(ddof=0)
    ridge = Ridge(2, fit_intercept=False, tol=1e-8).fit(vectorizer.fit_transform(train.note), y)
    np.testing.assert_allclose(
        result.tested.parts[0].features.transformers[0].transform(View(new))[0],
        ridge.predict(vectorizer.transform(new.note)),
        atol=1e-3,
    )


@pytest.mark.parametrize("split", [{}, {"group": "author"}, {"time": "author"}])
def test_a_row_s_inputs_hold_no_target_that_a_new_row_would_not_know(rng, split):
    """Each author has words and a price of their own, and nothing carries over to another."""
    author = np.arange(900) // (3 if split else 1)
    frame = pd.DataFrame({"note": chatter(rng, 900), "price": rng.normal(size=900)}).iloc[author]
    prepared = normalize(frame.assign(author=author), as_text(split=split))
    training = len(prepared.dev.folds.folds[0].train)
    x, y = prepared.inputs[0][:training], prepared.truth.target[:training]
    assert x.shape[1] >= 6
    assert np.abs(np.corrcoef(x.T, y)[-1, :-1]).max() < 0.25


def test_no_word_of_fewer_than_three_rows_is_stored_and_folds_share_one_table(rng, tmp_path):
    frame = houses().assign(note=chatter(rng, 300, 40))
    frame.loc[:1, "note"] += " Quigley"
    frame.loc[10:14, "note"] += " Marsh"
    model = trial(frame, as_text(split={"test": 0, "folds": 5})).champion
    model.save(tmp_path)
    assert "marsh" in stored_terms(model)
    assert not [path for path in tmp_path.iterdir() if b"quig" in path.read_bytes().lower()]
    encoders = (e for part in tabtrial.load(tmp_path).parts for e in part.features.transformers)
    assert len({id(one.weights) for one in encoders if isinstance(one, TextFeatures)}) == 2


def test_a_text_is_one_column_to_importance_and_explanations(tmp_path):
    frame = reviews().assign(age=np.arange(400) % 7)
    result = tabtrial.fit(frame, "liked", studies=LINEAR, independent=True)
    assert list(result._work.load(paths.RANKING, None).importance) == ["review", "age"]
    assert "words on average" in result.report
    result.model.save(tmp_path)
    odd = ["GREAT!", None, "", "zzz unheard", "great " * 50_000, "=1+1 <b>"]
    new = pd.DataFrame({"review": odd, "age": 1})
    with pytest.warns(tabtrial.UnlikeTraining, match='^"review" is empty in 33% [^"]*$'):
        answer = tabtrial.load(tmp_path).predict(new, explain=True)
    shares = answer[["base", "contribution_review", "contribution_age"]].sum(axis=1)
    np.testing.assert_allclose(shares, answer.filter(like="probability").max(axis=1), atol=1e-6)
    assert answer.prediction[0] == "yes"
    assert answer.probability_yes[1] == answer.probability_yes[2] == answer.probability_yes[3]
    pd.testing.assert_frame_equal(result.model.predict(new[:1]), answer.iloc[:1, :3])


def test_each_of_many_classes_is_learned(rng):
    topic = rng.integers(14, size=700)
    notes = [
        f"{text} topic{'abcdefghijklmn'[t]}"
        for text, t in zip(chatter(rng, 700), topic, strict=True)
    ]
    frame = pd.DataFrame({"note": notes, "price": [f"class {t}" for t in topic]})
    assert trial(frame, as_text()).champion.tested.scores["accuracy"] > 0.95


def test_a_text_without_a_common_term_is_harmless():
    frame = houses().assign(note=[chr(0x4E00 + i) for i in range(300)])
    assert trial(frame, as_text()).champion.tested.scores["r2"] > 0.8


@pytest.mark.parametrize(
    "wrong",
    [
        {"data": {"kinds": {"town": "text"}, "derive": {"twice": "2 * town"}}},
        {
            "data": {"kinds": {"town": "text"}},
            "features": {"plain": {"overrides": {"town": "log"}}},
        },
    ],
)
def test_a_text_is_refused_where_a_number_belongs(wrong):
    with pytest.raises(tabtrial.Problem, match='"town" is'):
        normalize(houses(), settings(**wrong))


def test_the_same_texts_give_the_same_bytes_in_another_process(tmp_path):
    """Python orders a set of strings anew in each, and a sum's last bits follow its order."""
    script = f"""if True:
        import sys, zlib, numpy, pandas
        sys.path.append({str(ROOT / "tests")!r})
        from helpers import normalize, settings
        random, words = numpy.random.default_rng(0), "good bad old new small dark warm".split()
        notes = [" ".join(random.choice(words, 5)) for _ in range(200)]
        frame = pandas.DataFrame(dict(note=notes, price=random.normal(size=200)))
        print(zlib.crc32(normalize(frame, settings(data=dict(kinds=dict(note="text")))).inputs[0]))
    """
    assert len({command("python", "-c", script, env={"PYTHONHASHSEED": s}) for s in "12"}) == 1
