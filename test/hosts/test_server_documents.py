"""`tensor-tidy server` with notebooks, and with documents that are not on disk."""

import json
import random

import pytest
from editor import Editor
from projects import BIN, Project

CODE, MARKUP = 2, 1
NET = "class Net(torch.nn.Module):\n    def forward(self, x: torch.Tensor):\n        return {}"
HELPER = "def scale(x):\n    return 'é😀', x.max().item()"
SYNC = "  # tensor-tidy: ignore[host-sync]"


class Client:
    """Keeps any number of texts, and the diagnostics that each has now."""

    def __init__(self, project, **capabilities):
        self.editor = Editor(project, [BIN / "tensor-tidy", "server"], capabilities)
        self.project = project
        self.texts, self.shown, self.version = {}, {}, 0
        self.notebook = {"uri": (project.folder / "train.ipynb").as_uri(), "version": 1}

    def notify(self, method, **params):
        self.editor.send(method=method, params=params)
        # The server answers in turn, so this is refused after all that the first has caused.
        self.editor.send(id="last", method="$/nothing")
        while (message := self.editor.wait_for(lambda _: True)).get("id") != "last":
            self.shown[message["params"]["uri"]] = message["params"]["diagnostics"]

    def item(self, uri, text, language="python"):
        self.texts[uri] = text
        return {"uri": uri, "languageId": language, "version": 1, "text": text}

    def open(self, *item):
        self.notify("textDocument/didOpen", textDocument=self.item(*item))

    def retype(self, uri, text):
        self.texts[uri] = text
        self.version += 1
        return {"uri": uri, "version": self.version + 1}, [{"text": text}]

    def change(self, uri, text):
        document, changes = self.retype(uri, text)
        self.notify("textDocument/didChange", textDocument=document, contentChanges=changes)

    def cells(self, texts):
        cells = [
            {"kind": MARKUP if text.startswith("# ") else CODE, "document": uri}
            for uri, text in texts.items()
        ]
        return cells, [self.item(uri, text) for uri, text in texts.items()]

    def open_notebook(self, texts):
        cells, items = self.cells(texts)
        notebook = self.notebook | {"notebookType": "jupyter-notebook", "cells": cells}
        self.notify("notebookDocument/didOpen", notebookDocument=notebook, cellTextDocuments=items)

    def change_cells(self, **cells):
        change = {"cells": cells}
        self.notify("notebookDocument/didChange", notebookDocument=self.notebook, change=change)

    def splice(self, start, count, cells=(), opened=(), closed=()):
        array = {"start": start, "deleteCount": count, "cells": cells}
        closed = [{"uri": uri} for uri in closed]
        self.change_cells(structure={"array": array, "didOpen": opened, "didClose": closed})

    def change_cell(self, uri, text):
        document, changes = self.retype(uri, text)
        self.change_cells(textContent=[{"document": document, "changes": changes}])

    def offset(self, uri, position):
        lines = self.texts[uri].split("\n")
        line = lines[position["line"]].encode("utf-16-le")[: 2 * position["character"]]
        return sum(len(x) + 1 for x in lines[: position["line"]]) + len(line.decode("utf-16-le"))

    def span(self, uri, span):
        return self.offset(uri, span["start"]), self.offset(uri, span["end"])

    def found(self):
        """Each diagnostic's document, rule, and the text under it."""
        return sorted(
            (uri, each.get("code"), self.texts[uri][slice(*self.span(uri, each["range"]))])
            for uri, diagnostics in self.shown.items()
            for each in diagnostics
        )

    def actions(self, uri, *only):
        span = {"start": {"line": 0, "character": 0}, "end": {"line": 999, "character": 0}}
        context = {"diagnostics": self.shown[uri], "only": only}
        return self.editor.request(
            "textDocument/codeAction", textDocument={"uri": uri}, range=span, context=context
        )

    def edited(self, action):
        """The new text of each document that the action changes."""
        texts = {}
        for uri, edits in action["edit"]["changes"].items():
            texts[uri] = self.texts[uri]
            for edit in reversed(edits):
                start, end = self.span(uri, edit["range"])
                texts[uri] = texts[uri][:start] + edit["newText"] + texts[uri][end:]
        return texts


@pytest.fixture
def client(tmp_path):
    project = Project(tmp_path / "my project")
    project.write("tensor-tidy.toml", 'targets = ["tpu-v5e:torch-xla"]')
    client = Client(project)
    yield client
    client.editor.close()


CELLS = {
    "cell:title": "# Title with x.cuda()",
    "cell:imports": "%pip install torch\nimport torch",
    "cell:empty": "",
    "cell:helper": HELPER,
    "cell:net": NET.format("scale(x)"),
}
WAIT = ("cell:helper", "host-sync", "item")


def test_a_finding_is_in_its_cell_and_leads_to_the_caller_s(client):
    client.open_notebook(CELLS)
    assert client.found() == [WAIT]
    [diagnostic] = client.shown["cell:helper"]
    assert "cell 5, line 3" in diagnostic["message"]
    places = [each["location"] for each in diagnostic["relatedInformation"]]
    assert [(at["uri"], at["range"]["start"]["line"]) for at in places] == [
        ("cell:net", 1),
        ("cell:net", 2),
    ]
    client.change_cell("cell:net", NET.format("x"))
    assert client.found() == []


def test_a_cell_is_suppressed_and_fixed(client):
    client.open_notebook(CELLS | {"cell:last": "x = torch.ones(3).cuda()"})
    [suppress] = [a for a in client.actions("cell:helper") if a["title"].startswith("suppress")]
    assert client.edited(suppress) == {"cell:helper": HELPER + SYNC}
    assert client.edited(client.actions("cell:last")[0]) == {
        "cell:imports": CELLS["cell:imports"] + "\nimport torch_xla",
        "cell:last": "x = torch.ones(3).to(torch_xla.device())",
    }


def test_fix_all_takes_one_cell_or_every_cell(client):
    before, after = NET.format("x[x > 0].sum()"), NET.format("torch.where(x > 0, x, 0).sum()")
    other = before.replace("Net", "Other")
    client.open_notebook({"cell:a": "import torch", "cell:b": before, "cell:c": other})
    [one] = client.actions("cell:b", "source.fixAll")
    [every] = client.actions("cell:b", "notebook.source.fixAll")
    assert client.edited(one) == {"cell:b": after}
    assert client.edited(every) == {"cell:b": after, "cell:c": after.replace("Net", "Other")}


def test_cells_come_move_and_go(client):
    client.open_notebook(CELLS)
    client.splice(0, 0, *client.cells({"cell:new": "x = = 1"}))
    assert client.found() == [WAIT, ("cell:new", "unchecked-code", "=")]
    client.change_cells(data=[{"kind": MARKUP, "document": "cell:new"}])
    assert client.found() == [WAIT]
    client.splice(4, 2, [{"kind": CODE, "document": uri} for uri in ("cell:net", "cell:helper")])
    assert client.found() == [WAIT] and "cell 5, line 3" in json.dumps(client.shown)
    client.splice(5, 1, closed=["cell:helper"])
    assert client.found() == []
    client.splice(4, 0, *client.cells({"cell:helper": HELPER}))
    assert client.found() == [WAIT]
    client.notify("notebookDocument/didClose", notebookDocument=client.notebook)
    assert client.found() == []


def test_any_edits_leave_what_opening_the_result_shows(client):
    chance = random.Random(0)
    texts = [*CELLS.values(), "import torch", "x = torch.ones(3).cuda()\n", "(", "%%bash\nls"]
    order = list(CELLS)
    client.open_notebook(CELLS)
    for number in range(60):
        start, count = chance.randint(0, len(order)), chance.choice([0, 0, 1, 2])
        new = {f"cell:{number}": chance.choice(texts)}
        client.splice(start, count, *client.cells(new), order[start : start + count])
        order[start : start + count] = new
        if not client.texts[uri := chance.choice(order)].startswith("# "):
            client.change_cell(uri, chance.choice(texts[1:]))
        found = client.found()
        client.notify("notebookDocument/didClose", notebookDocument=client.notebook)
        client.open_notebook({uri: client.texts[uri] for uri in order})
        assert client.found() == found


def test_an_open_notebook_stands_for_its_file(client):
    cells = [{"cell_type": "code", "source": text} for text in ("import torch", CALLER)]
    client.project.write("train.ipynb", json.dumps({"cells": cells}))
    client.project.write("ops.py", HELPER)
    ops = (client.project.folder / "ops.py").as_uri()
    client.open(ops, HELPER)
    [diagnostic] = client.shown[ops]
    assert diagnostic["relatedInformation"][0]["location"]["uri"] == client.notebook["uri"]
    client.open_notebook({"cell:a": "import torch"})
    assert client.found() == []


@pytest.mark.parametrize("language", ["json", "python"])
def test_a_notebook_that_is_open_as_text_has_findings_in_its_json(client, language):
    uri = client.notebook["uri"]
    cells = [{"cell_type": "code", "source": text} for text in list(CELLS.values())[1:]]
    text = json.dumps({"cells": cells}, indent=1)
    client.open(uri, text, language)
    assert client.found() == [(uri, "host-sync", "item")]
    [suppress] = [a for a in client.actions(uri) if a["title"].startswith("suppress")]
    assert client.edited(suppress) == {uri: text.replace("item()", "item()" + SYNC)}
    client.change(uri, text[:-1])
    assert "not valid JSON" in client.shown[uri][0]["message"]


def test_a_notebook_that_is_shown_as_a_script_is_read_as_one(client):
    client.open(client.notebook["uri"], "import torch\n" + NET.format("x.item()"))
    assert client.found() == [(client.notebook["uri"], "host-sync", "item")]


CALLER = "import torch\nfrom ops import scale\n" + NET.format("scale(x).double()")
UNSAVED = [
    "untitled:Untitled-1",
    "untitled:{folder}/ops.py",
    "inmemory://model/1",
    "file://",
    "file://{folder}/new.py",
    "file://{folder}/new/folder/net.py",
]


@pytest.mark.parametrize("uri", UNSAVED)
def test_an_unsaved_document_has_the_settings_and_the_modules_of_the_workspace(client, uri):
    uri = uri.format(folder=client.project.folder.as_uri().removeprefix("file://"))
    client.project.write("ops.py", "def scale(x):\n    return x.sum()")
    text = CALLER.replace("scale(x).double()", "float(scale(x)), x.double()")
    client.open(uri, text)
    assert client.found() == [(uri, "host-sync", "float"), (uri, "unsupported-dtype", "double")]
    client.notify("textDocument/didClose", textDocument={"uri": uri})
    assert client.found() == []


def test_an_unsaved_notebook_calls_an_unsaved_module(client):
    ops = (client.project.folder / "ops.py").as_uri()
    client.open(ops, HELPER)
    client.notebook["uri"] = "untitled:Untitled-1.ipynb?jupyter-notebook"
    client.open_notebook({"cell:a": CALLER.replace(".double()", "")})
    assert client.found() == [(ops, "host-sync", "item")]


def test_outside_a_project_a_new_import_is_followed(tmp_path):
    client = Client(Project(tmp_path))
    (tmp_path / "compile_commands.json").unlink()
    client.project.write("ops.py", "def scale(x):\n    return x.sum()")
    text = CALLER.replace("scale(x).double()", "float(scale(x))")
    client.open("untitled:a", "import torch")
    client.change("untitled:a", text)
    assert client.found() == [("untitled:a", "host-sync", "float")]
    client.editor.close()


def test_a_caller_that_is_not_open_is_a_related_place(client):
    client.project.write("net.py", CALLER.replace("scale(x)", "'😀', scale(x)"))
    ops, net = ((client.project.folder / name).as_uri() for name in ("ops.py", "net.py"))
    client.open(ops, HELPER)
    call = client.shown[ops][0]["relatedInformation"][-1]["location"]
    assert call["uri"] == net
    assert call["range"]["start"] == {"line": 4, "character": len("        return 'xx', ")}


def test_files_are_watched_if_the_editor_can(tmp_path):
    watching = {"didChangeWatchedFiles": {"dynamicRegistration": True}}
    editor = Client(Project(tmp_path), workspace=watching).editor
    request = editor.wait_for(lambda _: True)
    [registration] = request["params"]["registrations"]
    assert request["method"] == "client/registerCapability"
    assert registration["method"] == "workspace/didChangeWatchedFiles"
    assert "py," in registration["registerOptions"]["watchers"][0]["globPattern"]
    editor.send(id=request["id"], result=None)
    editor.close()
