/* The adapter through which the sequences of test_radio.c drive radio.c. */
#include "radio.h"
#include "test_radio_adapter.h"

static radio device;
static cw_inputs board;

uint8_t board_battery_percent(void) { return board.battery; }
bool board_channel_free(void) { return board.channel_free; }
void board_call(void) { cw_record(CW_OUTPUT_CALL); }
void board_give_up(void) { cw_record(CW_OUTPUT_GIVE_UP); }
void board_lost(void) { cw_record(CW_OUTPUT_LOST); }
void board_ping(void) { cw_record(CW_OUTPUT_PING); }
void board_store(void) { cw_record(CW_OUTPUT_STORE); }

void cw_reset(const cw_inputs *inputs)
{
    board = *inputs;
    radio_init(&device);
}

void cw_send(cw_event event, const cw_inputs *inputs)
{
    board = *inputs;
    switch (event) {
    case CW_NO_EVENT: break;
    case CW_EVENT_ACCEPT: radio_accept(&device); break;
    case CW_EVENT_DATA: radio_data(&device); break;
    case CW_EVENT_HEARTBEAT: radio_heartbeat(&device); break;
    case CW_EVENT_SLEEP: radio_sleep(&device); break;
    case CW_EVENT_WAKE: radio_wake(&device); break;
    }
}

void cw_advance_ms(uint32_t ms)
{
    while (ms-- > 0) radio_tick(&device);
}

void cw_observe(cw_observation *seen)
{
    switch (device.mode) {
    case ASLEEP: seen->active[CW_STATE_ASLEEP] = true; break;
    case CALLING: seen->active[CW_STATE_CALLING] = true; break;
    case RESTING: seen->active[CW_STATE_RESTING] = true; break;
    case LISTENING: seen->active[CW_STATE_LISTENING] = true; break;
    }
    seen->variables.boosted = device.boosted;
}
