//! Line charts as inline SVG.

use super::html::escape;
use crate::train::Metrics;

const WIDTH: f64 = 440.0;
const HEIGHT: f64 = 220.0;
const LEFT: f64 = 58.0;
const TOP: f64 = 10.0;
const RIGHT: f64 = WIDTH - 22.0;
const BOTTOM: f64 = HEIGHT - 40.0;
const MOST_POINTS: usize = 300;
const COLOURS: [&str; 6] = [
    "#2f7fc1", "#d9822b", "#2a9d74", "#c2477f", "#8a6fd1", "#8c8c8c",
];
/// For when the colours are used up, as SVG and CSS call them.
const DASHES: [(&str, &str); 3] = [("none", "solid"), ("6 3", "dashed"), ("1 3", "dotted")];

pub type Points = Vec<(f64, f64)>;

/// What a chart runs along.
#[derive(Clone, Copy, Debug)]
pub enum Axis {
    Time,
    Games,
}

impl Axis {
    pub fn points(self, history: &[Metrics], figure: impl Fn(&Metrics) -> Option<f64>) -> Points {
        let along = |metrics: &Metrics| match self {
            Axis::Time => metrics.seconds / 60.0,
            Axis::Games => metrics.games as f64,
        };
        let point = |metrics: &Metrics| {
            Some((
                along(metrics),
                figure(metrics).filter(|figure| figure.is_finite())?,
            ))
        };
        history.iter().filter_map(point).collect()
    }
}

#[derive(Default)]
pub struct Chart {
    /// Lines of the same name look alike.
    pub lines: Vec<(String, Points)>,
    /// The lower and the upper edge of an interval around the first line.
    pub band: [Points; 2],
}

/// Averages neighbours until few enough points are left.
fn thinned(points: &[(f64, f64)]) -> Points {
    let mean = |part: &[(f64, f64)]| {
        let (x, y) = part
            .iter()
            .fold((0.0, 0.0), |sum, point| (sum.0 + point.0, sum.1 + point.1));
        (x / part.len() as f64, y / part.len() as f64)
    };
    points
        .chunks(points.len().div_ceil(MOST_POINTS).max(1))
        .map(mean)
        .collect()
}

/// Round numbers that enclose a range.
fn ticks(low: f64, high: f64) -> Vec<f64> {
    let rough = (high - low).max(high.abs() * 0.01).max(1e-3) / 5.0;
    let unit = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0]
        .into_iter()
        .map(|factor| factor * unit)
        .find(|&step| step >= rough)
        .unwrap_or(10.0 * unit);
    let first = (low / step).floor();
    let count = ((high / step).ceil() - first).clamp(1.0, 10.0) as u32;
    (0..=count)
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
    format!("{}{unit}", (scaled * 1e4).round() / 1e4 + 0.0)
}

impl Chart {
    pub fn render(&self, title: &str, axis: Axis) -> String {
        let lines: Vec<Points> = self.lines.iter().map(|line| thinned(&line.1)).collect();
        let band: Points = thinned(&self.band[0])
            .into_iter()
            .chain(thinned(&self.band[1]).into_iter().rev())
            .collect();
        let all = || lines.iter().flatten().chain(&band);
        if all().next().is_none() {
            return format!("<figure><h2>{title}</h2><p>Nothing to show yet.</p></figure>");
        }
        let across = ticks(0.0, all().map(|point| point.0).fold(0.0, f64::max));
        let up = ticks(
            all().map(|point| point.1).fold(f64::MAX, f64::min),
            all().map(|point| point.1).fold(f64::MIN, f64::max),
        );
        let share =
            |ticks: &[f64], number: f64| (number - ticks[0]) / (ticks[ticks.len() - 1] - ticks[0]);
        let x = |number| LEFT + (RIGHT - LEFT) * share(&across, number);
        let y = |number| BOTTOM - (BOTTOM - TOP) * share(&up, number);
        let path = |points: &Points| {
            points
                .iter()
                .map(|point| format!("{:.1},{:.1} ", x(point.0), y(point.1)))
                .collect::<String>()
        };
        let mut svg = format!(
            "<figure><h2>{title}</h2><svg viewBox='0 0 {WIDTH} {HEIGHT}' role='img' aria-label='{title}'>"
        );
        for &tick in &up {
            let height = y(tick);
            let text = label(tick);
            svg += &format!(
                "<path class='grid' d='M{LEFT} {height:.1}H{RIGHT}'/><text x='{}' y='{height:.1}' dy='4' text-anchor='end'>{text}</text>",
                LEFT - 6.0
            );
        }
        for &tick in &across {
            svg += &format!(
                "<text x='{:.1}' y='{}' text-anchor='middle'>{}</text>",
                x(tick),
                BOTTOM + 18.0,
                label(tick)
            );
        }
        svg += &format!(
            "<text x='{}' y='{}' text-anchor='middle'>{} of training</text>",
            (LEFT + RIGHT) / 2.0,
            HEIGHT - 3.0,
            ["minutes", "games"][axis as usize]
        );
        svg += &format!(
            "<polygon points='{}' fill='{}' opacity='.2'/>",
            path(&band),
            COLOURS[0]
        );
        let mut legend = String::new();
        let mut names = Vec::new();
        for (points, (name, _)) in lines.iter().zip(&self.lines) {
            let number = names
                .iter()
                .position(|&known| known == name)
                .unwrap_or(names.len());
            let colour = COLOURS[number % COLOURS.len()];
            let (dashes, style) = DASHES[number / COLOURS.len() % DASHES.len()];
            let stroke = format!("stroke='{colour}' stroke-dasharray='{dashes}'");
            svg += &format!(
                "<polyline points='{}' fill='none' {stroke} stroke-width='1.8'/>",
                path(points)
            );
            svg.extend(points.last().map(|last| {
                format!(
                    "<circle cx='{:.1}' cy='{:.1}' r='2.5' fill='{colour}'/>",
                    x(last.0),
                    y(last.1)
                )
            }));
            if number == names.len() {
                names.push(name);
                legend += &format!(
                    "<span><i style='border-top:3px {style} {colour}'></i>{}</span>",
                    escape(name)
                );
            }
        }
        format!("{svg}</svg><figcaption>{legend}</figcaption></figure>")
    }
}
