"""Arithmetic on what agents spend."""

from mobius.records import Usage


def total(*parts: Usage) -> Usage:
    """A figure stays unknown only if no part knows it."""
    costs = [part.cost for part in parts if part.cost is not None]
    tokens = [part.tokens for part in parts if part.tokens is not None]
    return Usage(
        cost=sum(costs) if costs else None,
        tokens=sum(tokens) if tokens else None,
        estimated=any(part.estimated for part in parts),
    )


def price(provider: str, model: str, read: int, written: int, cached: int = 0) -> float | None:
    """US dollars at the list price, from the table that the `api` extra brings. `read` includes `cached`."""
    try:
        import genai_prices

        counts = genai_prices.Usage(input_tokens=read, output_tokens=written, cache_read_tokens=cached)
        return float(genai_prices.calc_price(counts, model, provider_id=provider).total_price)
    except (ImportError, LookupError, ValueError):
        return None
