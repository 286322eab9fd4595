"""An implementation of lockers.sofl."""

from dataclasses import dataclass

DOORS = 4
FREE_DAYS = 3
DAILY_FEE = 50


@dataclass(frozen=True)
class Parcel:
    code: int
    days: int


def fee(parcel):
    return DAILY_FEE * max(0, parcel.days - FREE_DAYS)


def drop_off(code, held):
    free = [door for door in range(1, DOORS + 1) if door not in held]
    if not free:
        return {"full": True}
    held[free[-1]] = Parcel(code, days=0)
    return {"door": free[-1]}


def collect(door, code, paid, held):
    if door not in held:
        return "empty", paid
    if code != held[door].code:
        return "wrong_code", paid
    if paid < fee(held[door]):
        return "unpaid", paid
    return "opened", paid - fee(held.pop(door))


def overdue(held):
    return {door for door, parcel in held.items() if parcel.days > FREE_DAYS}
