"""Tests of code_under_test that meet mcdc, written by casewright 0.1.0.

Inputs are in SOFL. Each result is judged by the specification below.
"""

import pytest
from casewright import Oracle

import code_under_test

ORACLE = Oracle(
    """\
module SYSTEM_Account;
const
  daily_limit = 500;
var
  balance: nat0;

process Withdraw(amount: nat) paid: bool
ext wr balance
post amount <= ~balance and amount <= daily_limit
     and paid = true and balance = ~balance - amount
  or (amount > ~balance or amount > daily_limit)
     and paid = false and balance = ~balance
end_process;
end_module;
""",
)


@pytest.mark.parametrize(
    "inputs",
    [
        pytest.param({"amount": "500", "balance": "500"}, id="Withdraw-1"),
        pytest.param({"amount": "5", "balance": "4"}, id="Withdraw-2"),
        pytest.param({"amount": "501", "balance": "501"}, id="Withdraw-3"),
    ],
)
def test_withdraw(inputs):
    ORACLE.check(code_under_test, "Withdraw", inputs)
