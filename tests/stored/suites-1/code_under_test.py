daily_limit = 500


def r1(speed, button, mode):
    return speed < 2.5 and (button or mode == "DEPOT")


def Withdraw(amount, balance):
    paid = amount <= min(balance, daily_limit)
    return {"paid": paid, "balance": balance - amount if paid else balance}


class Lamp:
    def reset(self, inputs):
        self.state, self.outputs = "Off", []

    def send(self, event, inputs):
        self.outputs = []
        if event == "hold":
            self.state = {"Dim": "Bright", "Bright": "Dim"}.get(self.state, self.state)
        elif event == "press" and self.state != "Off":
            self.state, self.outputs = "Off", ["fade()"]
        elif event == "press" and inputs["charge"] > 10:
            self.state, self.outputs = "Dim", ["shine()"]

    def observe(self):
        return {"states": {"Lamp": self.state}, "outputs": self.outputs}
