//! Line charts as inline SVG.

use super::html::escape;
use crate::train::Metrics;

const WIDTH: f64 = 440.0;
const HEIGHT: f64 = 220.0;
// The edges of the area in which the lines are drawn.
const LEFT: f64 = 58.0;
const TOP: f64 = 10.0;
const RIGHT: f64 = WIDTH - 22.0;
const BOTTOM: f64 = HEIGHT - 40.0;

const MOST_POINTS: usize = 300;
const COLOURS: [&str; 6] = [
    "#2f7fc1", "#d9822b", "#2a9d74", "#c2477f", "#8a6fd1", "#8c8c8c",
];
/// Once the colours are used up, lines differ by their dashes. Each pattern is given as SVG writes
/// it, and as CSS does for the legend.
const DASHES: [(&str, &str); 3] = [("none", "solid"), ("6 3", "dashed"), ("1 3", "dotted")];

#[derive(Clone, Copy)]
pub struct Point {
    x: f64,
    y: f64,
}

pub struct Line {
    /// Lines of the same name look alike.
    pub name: String,
    pub points: Vec<Point>,
}

/// The horizontal axis of a chart.
#[derive(Clone, Copy, Debug)]
pub enum Axis {
    Time,
    Games,
}

impl Axis {
    /// A line with a point for each iteration that has a finite figure.
    pub fn line(
        self,
        name: &str,
        history: &[Metrics],
        figure: impl Fn(&Metrics) -> Option<f64>,
    ) -> Line {
        let mut points = Vec::new();
        for metrics in history {
            if let Some(y) = figure(metrics)
                && y.is_finite()
            {
                let x = match self {
                    Axis::Time => metrics.seconds / 60.0,
                    Axis::Games => metrics.games as f64,
                };
                points.push(Point { x, y });
            }
        }
        let name = name.to_owned();
        Line { name, points }
    }

    /// The same for a rating. An iteration that was not rated repeats the last rating, and gets no
    /// point.
    pub fn rating_line(
        self,
        name: &str,
        history: &[Metrics],
        figure: impl Fn(&Metrics) -> Option<f64>,
    ) -> Line {
        self.line(name, history, |metrics| {
            let was_rated = metrics.rated_iteration == Some(metrics.iteration);
            if was_rated { figure(metrics) } else { None }
        })
    }

    fn unit(self) -> &'static str {
        match self {
            Axis::Time => "minutes",
            Axis::Games => "games",
        }
    }
}

/// A figure with these lines.
pub fn render(title: &str, axis: Axis, lines: &[Line]) -> String {
    render_with_band(title, axis, lines, [&[], &[]])
}

/// The same, with the interval of the first line shaded between its lower and its upper edge.
pub fn render_with_band(
    title: &str,
    axis: Axis,
    lines: &[Line],
    [lower, upper]: [&[Point]; 2],
) -> String {
    let curves: Vec<Vec<Point>> = lines.iter().map(|line| thinned(&line.points)).collect();
    let mut outline = thinned(lower);
    outline.extend(thinned(upper).into_iter().rev());
    let all_points = [curves.concat(), outline.clone()].concat();
    if all_points.is_empty() {
        return format!("<figure><h2>{title}</h2><p>Nothing to show yet.</p></figure>");
    }

    let scales = Scales::around(&all_points);
    let mut svg = scales.axes(axis);
    svg += &format!(
        "<polygon points='{}' fill='{}' opacity='.2'/>",
        scales.path(&outline),
        COLOURS[0]
    );
    let mut legend = String::new();
    let mut names: Vec<&str> = Vec::new();
    for (line, curve) in lines.iter().zip(&curves) {
        let known = names.iter().position(|&name| name == line.name);
        let style = known.unwrap_or(names.len());
        let colour = COLOURS[style % COLOURS.len()];
        let (svg_dashes, css_dashes) = DASHES[style / COLOURS.len() % DASHES.len()];
        svg += &scales.curve(curve, colour, svg_dashes);
        if known.is_none() {
            names.push(&line.name);
            legend += &format!(
                "<span><i style='border-top:3px {css_dashes} {colour}'></i>{}</span>",
                escape(&line.name)
            );
        }
    }
    format!(
        "<figure><h2>{title}</h2>\
         <svg viewBox='0 0 {WIDTH} {HEIGHT}' role='img' aria-label='{title}'>{svg}</svg>\
         <figcaption>{legend}</figcaption></figure>"
    )
}

/// Maps figures to the picture. Each axis runs from its first tick to its last.
struct Scales {
    x_ticks: Vec<f64>,
    y_ticks: Vec<f64>,
}

impl Scales {
    fn around(points: &[Point]) -> Scales {
        let right = points.iter().map(|point| point.x).fold(0.0, f64::max);
        let bottom = points.iter().map(|point| point.y).fold(f64::MAX, f64::min);
        let top = points.iter().map(|point| point.y).fold(f64::MIN, f64::max);
        Scales {
            x_ticks: ticks(0.0, right),
            y_ticks: ticks(bottom, top),
        }
    }

    fn x(&self, figure: f64) -> f64 {
        LEFT + (RIGHT - LEFT) * fraction_along(&self.x_ticks, figure)
    }

    fn y(&self, figure: f64) -> f64 {
        BOTTOM - (BOTTOM - TOP) * fraction_along(&self.y_ticks, figure)
    }

    fn path(&self, points: &[Point]) -> String {
        points
            .iter()
            .map(|point| format!("{:.1},{:.1} ", self.x(point.x), self.y(point.y)))
            .collect()
    }

    /// The grid, the labels of the ticks, and the name of the horizontal axis.
    fn axes(&self, axis: Axis) -> String {
        let mut svg = String::new();
        for &tick in &self.y_ticks {
            let (x, y, text) = (LEFT - 6.0, self.y(tick), label(tick));
            svg += &format!("<path class='grid' d='M{LEFT} {y:.1}H{RIGHT}'/>");
            svg += &format!("<text x='{x}' y='{y:.1}' dy='4' text-anchor='end'>{text}</text>");
        }
        for &tick in &self.x_ticks {
            let (x, y, text) = (self.x(tick), BOTTOM + 18.0, label(tick));
            svg += &format!("<text x='{x:.1}' y='{y}' text-anchor='middle'>{text}</text>");
        }
        let (x, y, unit) = ((LEFT + RIGHT) / 2.0, HEIGHT - 3.0, axis.unit());
        svg + &format!("<text x='{x}' y='{y}' text-anchor='middle'>{unit} of training</text>")
    }

    /// A line, with a dot at its end.
    fn curve(&self, points: &[Point], colour: &str, dashes: &str) -> String {
        let mut svg = format!(
            "<polyline points='{}' fill='none' stroke='{colour}' stroke-dasharray='{dashes}' \
             stroke-width='1.8'/>",
            self.path(points)
        );
        if let Some(last) = points.last() {
            let (x, y) = (self.x(last.x), self.y(last.y));
            svg += &format!("<circle cx='{x:.1}' cy='{y:.1}' r='2.5' fill='{colour}'/>");
        }
        svg
    }
}

/// 0 at the first tick, and 1 at the last.
fn fraction_along(ticks: &[f64], figure: f64) -> f64 {
    let (first, last) = (ticks[0], ticks[ticks.len() - 1]);
    (figure - first) / (last - first)
}

/// Averages neighbours, so that at most [`MOST_POINTS`] are left.
fn thinned(points: &[Point]) -> Vec<Point> {
    let mut means = Vec::new();
    for group in points.chunks(points.len().div_ceil(MOST_POINTS).max(1)) {
        let count = group.len() as f64;
        means.push(Point {
            x: group.iter().map(|point| point.x).sum::<f64>() / count,
            y: group.iter().map(|point| point.y).sum::<f64>() / count,
        });
    }
    means
}

/// About five steps of 1, 2 or 5 times a power of ten, which enclose a range.
fn ticks(low: f64, high: f64) -> Vec<f64> {
    // A flat line still needs a range.
    let range = (high - low).max(high.abs() * 0.01).max(1e-3);
    let least_step = range / 5.0;
    let power_of_ten = 10f64.powf(least_step.log10().floor());
    let step = [1.0, 2.0, 5.0]
        .into_iter()
        .map(|factor| factor * power_of_ten)
        .find(|&step| step >= least_step)
        .unwrap_or(10.0 * power_of_ten);
    let first = (low / step).floor();
    let steps = ((high / step).ceil() - first).clamp(1.0, 10.0) as u32;
    (0..=steps)
        .map(|index| (first + f64::from(index)) * step)
        .collect()
}

fn label(number: f64) -> String {
    let (scaled, unit) = if number.abs() >= 1e6 {
        (number / 1e6, "M")
    } else if number.abs() >= 1e4 {
        (number / 1e3, "k")
    } else {
        (number, "")
    };
    // Rounding hides the error of a binary fraction, and adding 0 turns -0 into 0.
    format!("{}{unit}", (scaled * 1e4).round() / 1e4 + 0.0)
}
