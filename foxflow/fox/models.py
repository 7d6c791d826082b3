"""Finding a model's client by the model's name, and translating that client's errors."""

import os
import time
from urllib.parse import urlsplit

from pydantic_ai.exceptions import AgentRunError, ModelConnectionError, ModelHTTPError, UsageLimitExceeded, UserError
from pydantic_ai.models import Model, infer_model, parse_model_id
from pydantic_ai.providers import infer_provider_class

from foxflow.model.errors import FoxflowError
from foxflow.model.values import as_text

_EXAMPLE = "http://localhost:11434/v1"


def find_model(name: str | None) -> Model:
    """Return the client for `PROVIDER:NAME`, or for a name at $OPENAI_BASE_URL. Raises `EARG`."""
    if not name:
        raise FoxflowError("EARG", "fox has no model; name one, or set `model` under [agents.fox] in foxflow.toml")
    endpoint = os.environ.get("OPENAI_BASE_URL")
    try:
        if endpoint and not _names_a_provider(name):
            return _served_at(endpoint, name)
        return infer_model(name if ":" in name else f"openai:{name}")
    except (UserError, ImportError) as error:
        reason = str(error).partition(" or pass it via ")[0]  # the rest is advice for a programmer
        if not endpoint and not _names_a_provider(name):
            cause = "it names no known provider" if ":" in name else reason
            reason = f"{cause}; for a server of your own, set OPENAI_BASE_URL, as in {_EXAMPLE}"
        raise FoxflowError("EARG", f"cannot use the model {name!r}: {reason}") from None


def _names_a_provider(name: str) -> bool:
    """Say whether the name begins with a known provider. Ollama's own names have a colon too, as in `qwen3:8b`."""
    try:
        infer_provider_class(parse_model_id(name)[0] or "")
    except ValueError:
        return False
    return True


def _is_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _served_at(endpoint: str, name: str) -> Model:
    if not _is_url(endpoint):
        raise FoxflowError("EARG", f"OPENAI_BASE_URL should be a URL, as in {_EXAMPLE}")
    # The SDK takes a second to import, which another provider's users should not wait for.
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    provider = OpenAICompatibleProvider("endpoint", base_url=endpoint, api_key=os.environ.get("OPENAI_API_KEY"))
    return OpenAIChatModel(name, provider=provider)


def as_foxflow_error(error: AgentRunError | UserError, model: Model, max_turns: int) -> FoxflowError:
    """Return the error that a user is shown for one of pydantic-ai's."""
    match error:
        case UsageLimitExceeded():
            return FoxflowError("ELIMIT", f"the model was not done after the {max_turns} requests of `max_turns`")
        case ModelHTTPError(status_code=status, body=body):
            said = body.get("message", body) if isinstance(body, dict) else body
            reset = {"resets_at": time.time() + error.retry_after} if error.retry_after else {}
            details = {"status": status, **reset}
            return FoxflowError("EAGENT", f"{model.model_name} answered {status}: {as_text(said)}", details)
        case ModelConnectionError():
            return FoxflowError("EAGENT", f"cannot reach {model.base_url}: {error}")
    return FoxflowError("EAGENT", str(error))
