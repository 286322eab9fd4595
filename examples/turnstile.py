"""The turnstile of turnstile.puml, and the adapter through which generated tests drive it."""

FARE, MOST_VISITORS, OPEN_SECONDS = 2, 3, 10


class Turnstile:
    def __init__(self, motor):
        self.motor = motor
        self.is_open = self.is_jammed = False
        self.credit = self.visitors = self.seconds_left = 0

    def coin(self):
        if self.is_open or self.is_jammed:
            return
        self.credit += 1
        if self.credit >= FARE:
            self.credit, self.is_open = 0, True
            self.seconds_left = OPEN_SECONDS
            self.visitors = min(self.visitors + 1, MOST_VISITORS)
            self.motor.unlock()

    def push(self):
        if self.is_open:
            self.close()
        elif self.motor.blocked():
            self.is_jammed = True

    def tick(self, seconds):
        self.seconds_left -= seconds
        if self.is_open and self.seconds_left <= 0:
            self.close()

    def close(self):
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
            getattr(self.gate, event)()

    def advance(self, seconds):
        self.motor.calls = []
        self.gate.tick(seconds)

    def observe(self):
        gate = self.gate
        state = "Jammed" if gate.is_jammed else "Open" if gate.is_open else "Locked"
        return {
            "states": {"Gate": state},
            "variables": {"credit": gate.credit, "visitors": gate.visitors},
            "outputs": self.motor.calls,
        }
