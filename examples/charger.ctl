const PRESENT_MV = 500
const FAST_MV = 3000
const FULL_MV = 4200
const MAX_MA = 2000
const MAX_RETRIES = 3
const SOAK_MINUTES = 20
const CHARGE_LIMIT = 4h
const PWM_ON = 0x01U
enum { OVER_TEMP = 1, OVER_VOLT = 2, TIMED_OUT = 4 }

input uint16_t cell_mv
input int8_t temp_c
var uint16_t limit_ma, set_ma, cycles
var uint8_t flags, faults, retries, stable, soak_min, led
event set_limit(uint16_t ma)

never set_ma > MAX_MA
never (flags & PWM_ON) != 0 and not Charging
never Charging and faults != 0
never retries > MAX_RETRIES
Latched leads to Blinking
Charging lasts at most CHARGE_LIMIT
TopOff leads to not TopOff within 25min
CTL AG EF NoBattery
never ConstantCurrent and set_ma == 0
