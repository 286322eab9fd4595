#include "radio.h"

#ifndef REPLY_MS /* A build may set the durations. */
#define REPLY_MS 800
#define BACKOFF_MS 1500
#define JOIN_MS 6000
#define PING_MS 2000
#define SILENCE_MS 4500
#endif
#define LOW_BATTERY 20

static void enter(radio *self, radio_mode mode)
{
    self->mode = mode;
    self->mode_ms = 0;
    if (mode == CALLING) board_call();
    if (mode == ASLEEP) self->boosted = false;
}

static void begin_phase(radio *self, radio_mode mode)
{
    self->phase_ms = 0;
    enter(self, mode);
}

void radio_init(radio *self)
{
    begin_phase(self, ASLEEP);
}

void radio_wake(radio *self)
{
    if (self->mode == ASLEEP && board_battery_percent() >= LOW_BATTERY) begin_phase(self, CALLING);
}

void radio_accept(radio *self)
{
    if (self->mode == CALLING) begin_phase(self, LISTENING);
}

void radio_heartbeat(radio *self)
{
    if (self->mode == LISTENING) self->mode_ms = 0;
}

void radio_data(radio *self)
{
    if (self->mode == LISTENING) board_store();
}

void radio_sleep(radio *self)
{
    if (self->mode == LISTENING) enter(self, ASLEEP);
}

static void tick_joining(radio *self)
{
    if (self->phase_ms == JOIN_MS) {
        board_give_up();
        enter(self, ASLEEP);
    } else if (self->mode == CALLING && self->mode_ms == REPLY_MS) {
        self->boosted = true;
        enter(self, RESTING);
    } else if (self->mode == RESTING && self->mode_ms == BACKOFF_MS && board_channel_free()) {
        enter(self, CALLING);
    }
}

static void tick_online(radio *self)
{
    if (self->phase_ms == PING_MS) {
        self->phase_ms = 0;
        board_ping();
    }
    if (self->mode_ms == SILENCE_MS) {
        board_lost();
        begin_phase(self, CALLING);
    }
}

void radio_tick(radio *self)
{
    if (self->mode == ASLEEP) return;
    self->mode_ms++;
    self->phase_ms++;
    if (self->mode == LISTENING) tick_online(self);
    else tick_joining(self);
}
