/* Every kind of value, stub and name that a file of tests has to cope with. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define expected 1
#define CHECK_INT(x) (x)
typedef enum { IDLE, RUN = 4 } mode_t;
struct limits { int16_t min, max; };
struct node { struct node *const next; int value; };
struct motor {
    const char id;
    struct limits limits;
    union { uint32_t word; float real; };
    struct { unsigned low : 3, : 2, high : 3; };
    char name[8];
    int grid[2][2];
    void (*notify)(int code, const char *text);
};
typedef struct { long secret; } *handle;

struct motor spare;
struct { int gain, table[3]; } tuning;
uint8_t history[8];
static int test_failed, index;
extern volatile uint16_t ticks;
extern const int calibration[];
extern struct opaque device;

int sensor_read(uint8_t channel, struct limits *out);
void bus_send(const void *frame, size_t length, struct opaque *to);
int trace(const char *format, ...);
struct limits default_limits(void);
_Noreturn void panic(int code);

static int fork(int value) { return value + test_failed++ + index; }
inline int twice(int value) { return 2 * value; }
int main(void) { return fork(twice(3)); }

int64_t same(int64_t number) { return number; }
float same_float(float number) { return number; }
double same_double(double number) { return number; }
mode_t next_mode(mode_t mode) { return mode == IDLE ? RUN : IDLE; }
int width(const struct limits *limits) { return limits->max - limits->min; }
long reveal(handle of) { return of->secret; }
int ring(struct node *node) { return node->next->next->value; }
int tuned(void) { return tuning.gain + tuning.table[2] + history[7] + ticks + calibration[1]; }
uint32_t read_register(void) { return *(volatile uint32_t *)0x40001004u & 0xFF00u; }
const char *name_of(struct motor *motor) { return motor->name; }
struct limits *limits_of(struct motor *motor) { return &motor->limits; }
struct limits flipped(struct limits limits) { return (struct limits){limits.max, limits.min}; }

void start(struct motor *motor, uint8_t *out)
{
    out[0] = (uint8_t)motor->high;
    out[2] = (uint8_t)motor->grid[1][1];
    motor->notify(motor->id, motor->name);
}

int poll_sensor(int times)
{
    struct limits seen = default_limits();
    int sum = 0;
    while (times-- > 0)
        sum += sensor_read(3, &seen);
    uint8_t frame[2] = {0x55, (uint8_t)sum};
    bus_send(frame, sizeof frame, &device);
    trace("sum %d", sum);
    if (seen.max < 0)
        panic(seen.max);
    return seen.max;
}
