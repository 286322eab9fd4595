"""The turnstile of turnstile.puml, and the adapter through which generated tests drive it."""

FARE, MOST_VISITORS = 2, 3


class Turnstile:
    def __init__(self, motor):
        self.motor = motor
        self.is_open = self.is_jammed = False
        self.credit = self.visitors = 0

    def coin(self):
        if self.is_open or self.is_jammed:
            return
        self.credit += 1
        if self.credit >= FARE:
            self.credit, self.is_open = 0, True
            self.visitors = min(self.visitors + 1, MOST_VISITORS)
            self.motor.unlock()

    def push(self):
        if self.is_open:
            self.time_out()
        elif self.motor.blocked():
            self.is_jammed = True

    def time_out(self):
        if self.is_open:
            self.is_open = False
            self.motor.lock()

    def reset(self):
        self.is_jammed = False


class FakeMotor:
    def __init__(self):
        self.calls, self.is_blocked = [], False

    def lock(self):
        self.calls.append("lock()")

    def unlock(self):
        self.calls.append("unlock()")

    def blocked(self):
        return self.is_blocked


class Adapter:
    def reset(self, inputs):
        self.motor = FakeMotor()
        self.gate = Turnstile(self.motor)

    def send(self, event, inputs):
        self.motor.calls, self.motor.is_blocked = [], inputs["blocked()"]
        if event:
            getattr(self.gate, "time_out" if event == "after(10s)" else event)()

    def observe(self):
        gate = self.gate
        state = "Jammed" if gate.is_jammed else "Open" if gate.is_open else "Locked"
        return {
            "states": {"Gate": state},
            "variables": {"credit": gate.credit, "visitors": gate.visitors},
            "outputs": self.motor.calls,
        }
