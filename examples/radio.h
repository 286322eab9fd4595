/* The radio of radio.puml: it joins a network, and stays online while it hears heartbeats. */
#ifndef RADIO_H
#define RADIO_H

#include <stdbool.h>
#include <stdint.h>

typedef enum { ASLEEP, CALLING, RESTING, LISTENING } radio_mode;

typedef struct {
    radio_mode mode;
    bool boosted;
    uint32_t mode_ms;  /* Since the mode began, or the last heartbeat. */
    uint32_t phase_ms; /* Since joining began; or online, since the last ping. */
} radio;

void radio_init(radio *self);
void radio_wake(radio *self);
void radio_accept(radio *self);
void radio_heartbeat(radio *self);
void radio_data(radio *self);
void radio_sleep(radio *self);
void radio_tick(radio *self); /* Call it every millisecond. */

/* The board provides these. */
uint8_t board_battery_percent(void);
bool board_channel_free(void);
void board_call(void);
void board_give_up(void);
void board_lost(void);
void board_ping(void);
void board_store(void);

#endif
