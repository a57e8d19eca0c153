"""MLflow's own UI, with one more address, `/results`. `make ui` serves this."""

from contextlib import suppress

from flask import render_template_string
from mlflow.server import app as pages
from mlflow.server.fastapi_app import app

from tabtrial.config.params import load_params
from tabtrial.core.errors import Problem

__all__ = ["app"]

# MLflow keeps its mode in the browser. The first mode, GenAI, hides the runs and the registry.
# On a first visit, its assistant would also take a third of the page.
_OPEN = """<!doctype html><title>tabtrial</title><link rel="icon" href="data:,"><script>
localStorage.setItem("mlflow.workflowType_v1", JSON.stringify("machine_learning"));
localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");
const query = new URLSearchParams({experiment_name: {{ name | tojson }}});
fetch(`ajax-api/2.0/mlflow/experiments/get-by-name?${query}`)
  .then(answer => answer.json())
  .then(({experiment: one}) => one && `/${one.experiment_id}/runs?viewStateShareKey=results`)
  .then(runs => location.replace(`./#/experiments${runs ?? ""}`));
</script>"""


@pages.route("/results")
def open_results() -> str:
    name = ""
    with suppress(Problem, OSError):  # The list of experiments is shown then.
        name = load_params().name
    return render_template_string(_OPEN, name=name)
