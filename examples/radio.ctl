const REPLY_MS = 800
const BACKOFF_MS = 1500
const JOIN_MS = 6000
const PING_MS = 2000
const SILENCE_MS = 4500
input battery : uint8 0..100
var boosted : bool = false
