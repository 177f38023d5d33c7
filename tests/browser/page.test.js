// The page's tests, in one process so that they share a browser. support.js says what they need.

import "./playing.js";
import "./looking-back.js";
import "./keeping.js";
import "./round-trip.js";
import "./tabs.js";
import "./undoing.js";
import "./accidents.js";
import "./entering.js";
import "./seeing.js";
import "./whole-games.js";
import "./offline.js";
import "./accessibility.js";
import "./random-use.js";
