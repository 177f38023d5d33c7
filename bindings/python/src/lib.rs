//! The Python module for the shipped games. `export` writes a root like this one for other games
//! and models.

mod interface;

use nutcracker_models::games;
