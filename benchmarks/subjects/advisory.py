LIMITS = (400, 500, 640, 740)


def advisory(
    sep: int,
    confident: bool,
    valid: bool,
    own: int,
    rate: int,
    other: int,
    layer: int,
    up: int,
    down: int,
    intent: int,
    equipped: bool,
    inhibit: bool,
) -> str:
    if not 0 <= layer < 4:
        raise ValueError("layer")
    limit = LIMITS[layer]
    enabled = confident and rate <= 600 and sep > 600
    unknown = valid and intent == 0
    if enabled and ((equipped and unknown) or not equipped):
        bias = up + 100 if inhibit else up
        if bias > down:
            if own < other and down < limit:
                return "climb"
        elif other < own and up >= limit and down >= limit:
            return "descend"
    return "none"
