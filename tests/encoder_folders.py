"""Sentence encoders of a few kilobytes, laid out as on the hub."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = ["[UNK]", "[CLS]", "query", ":", "topic", "card", "lost", "late", "parcel", "my"]
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 64)).astype(np.float32)


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def word_tokenizer():
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return tokenizer


def lookup_encoder(folder, pooling=None, inputs=(), external=False):
    """An ONNX encoder in which a token's state is its row of TABLE, and of it by `position_ids`."""
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    tokenizer = word_tokenizer()
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A", None, [("[CLS]", 1)])
    tokenizer.save(str(folder / "tokenizer.json"))
    write_json(folder / "config.json", {})
    if pooling:
        write_json(folder / "1_Pooling" / "config.json", {f"pooling_mode_{pooling}": True})

    names = ["input_ids", "attention_mask", *inputs]
    looked_up = [name for name in names if name in ("input_ids", "position_ids")]
    nodes = [helper.make_node("Gather", ["table", name], [f"{name}_rows"]) for name in looked_up]
    nodes.append(helper.make_node("Sum", [node.output[0] for node in nodes], ["states"]))
    graph = helper.make_graph(
        nodes,
        "lookup",
        [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"]) for name in names],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, [1, "tokens", 64])],
        [numpy_helper.from_array(TABLE, "table")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])
    path = folder / "onnx" / "model.onnx"
    onnx.save(model, path, save_as_external_data=external, location="model.onnx_data")
    return str(folder)


def mean_of(*words):
    """What mean pooling makes of these tokens."""
    vector = TABLE[[WORDS.index(word) for word in words]].mean(axis=0)
    return vector / np.linalg.norm(vector)
