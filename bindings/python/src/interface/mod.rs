//! The module `nutcracker._engine`. Its types and its documentation are in
//! `nutcracker/_engine.pyi`.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use nutcracker_bindings::Tensor;
use nutcracker_engine::{Error, ErrorKind, Stop};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyDict, PyTuple, PyType};

use crate::games;

const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(50);

fn to_exception(error: Error) -> PyErr {
    match error.kind() {
        ErrorKind::Failure => PyRuntimeError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// The array is made through Python, so that the wheel fits any version of NumPy.
fn array(py: Python, tensor: Tensor) -> PyResult<Bound<PyAny>> {
    let bytes = PyByteArray::new(py, &tensor.bytes);
    py.import("numpy")?
        .call_method1("frombuffer", (bytes, tensor.kind))?
        .call_method1("reshape", (tensor.shape,))
}

type Arrays<'py> = Vec<(&'static str, Bound<'py, PyAny>)>;

fn arrays(py: Python, tensors: Vec<Tensor>) -> PyResult<Arrays> {
    tensors
        .into_iter()
        .map(|tensor| Ok((tensor.name, array(py, tensor)?)))
        .collect()
}

/// Text as it is, or a path as text.
fn name_or_path(argument: PathBuf) -> String {
    argument.to_string_lossy().into_owned()
}

/// Runs `work` without the interpreter's lock. Python handles signals only on its own threads, so
/// this one waits and looks for them.
fn interruptible<T: Send>(py: Python, work: impl FnOnce(&Stop) -> T + Send) -> PyResult<T> {
    let stop = &Stop::new();
    py.detach(|| {
        std::thread::scope(|scope| {
            let (sender, answer) = mpsc::channel();
            scope.spawn(move || sender.send(work(stop)).ok());
            loop {
                match answer.recv_timeout(SIGNAL_CHECK_INTERVAL) {
                    Ok(result) => return Ok(result),
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| py.check_signals()).inspect_err(|_| stop.request())?;
                    }
                    Err(cause) => return Err(PyRuntimeError::new_err(cause.to_string())),
                }
            }
        })
    })
}

/// A game in progress, with turns and positions as text.
#[pyclass(module = "nutcracker")]
struct Game(nutcracker_bindings::Game);

#[pymethods]
impl Game {
    #[new]
    #[pyo3(signature = (rules = None, *, position = None, turns = "", **settings))]
    fn new(
        rules: Option<PathBuf>,
        position: Option<&str>,
        turns: &str,
        settings: Option<Bound<PyDict>>,
    ) -> PyResult<Game> {
        let settings: Vec<_> = settings
            .into_iter()
            .flatten()
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        let rules = rules.map(name_or_path);
        let mut game = nutcracker_bindings::Game::new(&games(), rules.as_deref(), &settings)
            .map_err(to_exception)?;
        game.set(position, turns).map_err(to_exception)?;
        Ok(Game(game))
    }

    fn play(&mut self, turn: &str) -> PyResult<()> {
        self.0.play(turn).map_err(to_exception)
    }

    fn undo(&mut self) -> PyResult<String> {
        self.0.undo().map_err(to_exception)
    }

    fn legal_turns(&self) -> Vec<String> {
        self.0.legal_turns()
    }

    fn all_turns(&self) -> Vec<String> {
        self.0.all_turns()
    }

    fn legal_codes(&self) -> Vec<u32> {
        self.0.legal_codes()
    }

    #[getter]
    fn turn_codes(&self) -> usize {
        self.0.turn_codes()
    }

    fn planes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        array(py, self.0.planes())
    }

    #[getter]
    fn position(&self) -> String {
        self.0.position()
    }

    #[getter]
    fn turns(&self) -> Vec<String> {
        self.0.turns()
    }

    #[getter]
    fn mover(&self) -> &'static str {
        ["white", "black"][self.0.mover()]
    }

    #[getter]
    fn result(&self) -> Option<&'static str> {
        self.0.ending().map(|(result, _)| result)
    }

    #[getter]
    fn reason(&self) -> Option<&'static str> {
        self.0.ending().map(|(_, reason)| reason)
    }

    #[getter]
    fn margin(&self) -> Option<f64> {
        self.0.margin()
    }

    fn __copy__(&self) -> Game {
        Game(self.0.clone())
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(&self, _memo: Bound<PyAny>) -> Game {
        self.__copy__()
    }

    fn __reduce__<'py>(this: Bound<'py, Game>) -> PyResult<(Bound<'py, PyType>, (), String)> {
        Ok((this.get_type(), (), this.try_borrow()?.0.record()))
    }

    fn __setstate__(&mut self, record: &str) -> PyResult<()> {
        self.0 = nutcracker_bindings::Game::from_record(&games(), record).map_err(to_exception)?;
        Ok(())
    }

    fn __repr__(&self) -> String {
        format!(
            "<Game of {} at {}>",
            self.0.describe_rules(),
            self.0.position()
        )
    }
}

/// What `nutcracker.Bot` wraps.
#[pyclass(frozen, module = "nutcracker._engine")]
struct Bot(nutcracker_bindings::Bot);

#[pymethods]
impl Bot {
    #[new]
    fn new(py: Python, player: PathBuf, game: Option<&Game>) -> PyResult<Bot> {
        // The lock is released, because `perfect` first solves the rules, which takes a while.
        let game = game.map(|game| &game.0);
        py.detach(|| nutcracker_bindings::Bot::new(&games(), &name_or_path(player), game))
            .map(Bot)
            .map_err(to_exception)
    }

    fn new_game(&self) -> Game {
        Game(self.0.new_game())
    }

    #[staticmethod]
    fn restore(name: &str, suffixes: &str, model: Option<&[u8]>, game: &Game) -> PyResult<Bot> {
        nutcracker_bindings::Bot::restore(&games(), name, suffixes, model, &game.0)
            .map(Bot)
            .map_err(to_exception)
    }

    fn parts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let (name, suffixes, model) = self.0.parts().map_err(to_exception)?;
        (name, suffixes, model, self.new_game()).into_pyobject(py)
    }

    fn analyze(&self, game: Bound<Game>, options: &str) -> PyResult<String> {
        // Another thread may play on in the game while this one thinks.
        let copy = game.try_borrow()?.0.clone();
        let analysis = interruptible(game.py(), |stop| self.0.analyze(&copy, options, stop))?;
        Ok(analysis.map_err(to_exception)?.to_string())
    }

    fn tensors<'py>(&self, py: Python<'py>, game: &Game) -> PyResult<Arrays<'py>> {
        arrays(py, self.0.tensors(&game.0).map_err(to_exception)?)
    }
}

/// What `nutcracker.samples` wraps.
#[pyclass(module = "nutcracker._engine")]
struct Samples(nutcracker_bindings::Samples);

#[pymethods]
impl Samples {
    #[new]
    fn new(
        path: PathBuf,
        batch_size: i64,
        model: Option<PathBuf>,
        seed: Option<i128>,
    ) -> PyResult<Samples> {
        let batch_size = batch_size.try_into().unwrap_or(0);
        let model = model.map(name_or_path);
        let samples = nutcracker_bindings::Samples::open(
            &games(),
            &path,
            batch_size,
            model.as_deref(),
            seed.map(|seed| seed as u64),
        );
        samples.map(Samples).map_err(to_exception)
    }

    fn next_batch<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Arrays<'py>>> {
        let batch = py.detach(|| self.0.next());
        for note in self.0.take_notes() {
            py.import("warnings")?.call_method1("warn", (note,))?;
        }
        batch
            .map(|batch| arrays(py, batch.map_err(to_exception)?))
            .transpose()
    }
}

#[pymodule]
mod _engine {
    #[pymodule_export]
    use super::Bot;
    #[pymodule_export]
    use super::Game;
    #[pymodule_export]
    use super::Samples;
}
