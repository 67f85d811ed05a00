import functools
import json
import os

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

pytest.register_assert_rewrite("tests.frameworks.shop")

from tests.frameworks import shop  # noqa: E402

# Nothing may leave the machine, whatever the developer has set.
os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"


@functools.cache
def _recorder(instrumentation):
    """One for each instrumentation, since OpenLLMetry keeps the first provider that it is given."""
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider, exporter


class Spans:
    def __init__(self, folder, instrumentation):
        self._folder = folder
        self.provider, self._exporter = _recorder(instrumentation)
        self._exporter.clear()

    def logs(self):
        """The events that an OTLP file gives, and those that console output gives."""
        spans = self._exporter.get_finished_spans()
        otlp, console = self._folder / "otlp.json", self._folder / "console.json"
        otlp.write_text(json.dumps(MessageToDict(encode_spans(spans))))
        console.write_text("\n".join(span.to_json() for span in spans))
        return [shop.only_run(otlp), shop.only_run(console)]


@pytest.fixture
def spans_for(tmp_path):
    return functools.partial(Spans, tmp_path)


@pytest.fixture
def spans(request, spans_for):
    return spans_for(request.module)


@pytest.fixture(autouse=True)
def _nothing_received():
    shop.received.clear()


@pytest.fixture(params=shop.SCRIPTS)
def script(request):
    return shop.SCRIPTS[request.param]
