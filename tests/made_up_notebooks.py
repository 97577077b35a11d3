"""Builds made-up notebooks with saved outputs, for the tests of the pages."""

import json
from base64 import b64encode

from PIL import Image
from support import png

PNG = b64encode(png(Image.new("RGB", (9, 9), "green"))).decode()


def notebook(*cells):
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def code(source, *outputs):
    return {"cell_type": "code", "source": source, "outputs": outputs}


def markdown(source, **more):
    return {"cell_type": "markdown", "source": source, **more}


def stream(text):
    return {"output_type": "stream", "name": "stdout", "text": text}


def shown(data):
    return {"output_type": "display_data", "data": data}
