"""The job of estimating a cost that a CLI does not report, from the price list that genai-prices ships with."""

import genai_prices


def estimate(model: str, input_tokens: int, cached_tokens: int, output_tokens: int) -> float | None:
    """None for a model that is not on the list. CLIs that serve several providers write `provider/model`."""
    usage = genai_prices.Usage(input_tokens=input_tokens, cache_read_tokens=cached_tokens, output_tokens=output_tokens)
    try:
        return float(genai_prices.calc_price(usage, model.rpartition("/")[2]).total_price)
    except LookupError:
        return None
