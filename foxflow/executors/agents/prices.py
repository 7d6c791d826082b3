"""Estimating a cost that a CLI does not report. An evaluator imports this, so the daemon never loads the price list."""

import genai_prices


def estimate_cost(model: str, input_tokens: int, cached_tokens: int, output_tokens: int) -> float | None:
    """Return the cost in dollars, or None for a model that genai-prices does not list.

    CLIs that serve several providers write `provider/model`.
    """
    usage = genai_prices.Usage(input_tokens=input_tokens, cache_read_tokens=cached_tokens, output_tokens=output_tokens)
    try:
        return float(genai_prices.calc_price(usage, model.rpartition("/")[2]).total_price)
    except LookupError:
        return None
