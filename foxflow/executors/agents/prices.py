"""Estimating a cost that a CLI does not report. An evaluator imports this, so the daemon never loads the price list."""

import genai_prices


def estimate_cost(model: str, requests: int, read: int, cached: int, stored: int, written: int) -> float | None:
    """Return the dollars for equal requests with these tokens in all, or None if genai-prices lacks the model.

    A long request can have a higher price for each token. `cached` and `stored` are among those `read`.
    """
    usage = genai_prices.Usage(
        input_tokens=read // requests,
        cache_read_tokens=cached // requests,
        cache_write_tokens=stored // requests,
        output_tokens=written // requests,
    )
    try:
        return float(genai_prices.calc_price(usage, model).total_price) * requests
    except LookupError:
        return None
