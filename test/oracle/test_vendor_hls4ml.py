"""The reading of hls4ml's handlers, on made-up sources."""

import pytest

from utils.vendors import hls4ml


def test_names_and_lists_of_them():
    text = "more = ['Two', 'Three']\n@onnx_handler('One', *more)\ndef parse(): ..."
    assert list(hls4ml.handled(text)) == ["One", "Two", "Three"]


def test_a_list_that_is_not_found_stops_the_script():
    with pytest.raises(SystemExit):
        list(hls4ml.handled("@onnx_handler(*imported)\ndef parse(): ..."))
