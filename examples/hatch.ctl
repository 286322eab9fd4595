const HOLD_MS = 4000

Opening leads to Open within 2s
Open lasts at least 3s
Closing lasts at least 1s
