//! For each row of the cells' tables, the row that means the same under other rules, or on another
//! board.

use super::windows::{Outline, WINDOW, digit, image, pattern, places};
use super::{Cells, FILLS};
use crate::game::Isometry;

pub fn class_sources(old: Cells, new: Cells) -> Vec<Option<usize>> {
    let mut sources = vec![None; new.windows.class_count];
    for (cell, &class) in new.windows.classes.iter().enumerate().rev() {
        sources[usize::from(class)] =
            Some(old.windows.classes[new.board.like_cell(cell, old.board)].into());
    }
    sources
}

pub fn bias_sources(old: Cells, new: Cells) -> Vec<Option<usize>> {
    let classes = class_sources(old, new);
    let of_stage = |stage: usize| {
        classes
            .iter()
            .map(move |class| Some(stage * old.windows.class_count + (*class)?))
    };
    (0..new.phases * 2 * FILLS).flat_map(of_stage).collect()
}

pub fn window_sources(old: Cells, new: Cells) -> Vec<Option<usize>> {
    let likes: Vec<_> = new
        .windows
        .kinds
        .iter()
        .map(|kind| like_kind(&kind.outline, old))
        .collect();
    let mut sources = Vec::new();
    for tables in 0..new.phases * new.movers() {
        let old_tables =
            tables / new.movers() * old.movers() + tables % new.movers() % old.movers();
        for planes in &new.view.layers {
            for &(kind, own) in &new.windows.meanings {
                let like = likes[kind]
                    .as_ref()
                    .and_then(|(kind, outline)| like_rows(planes, own, *kind, outline, old));
                let first = |layer: usize| {
                    (old_tables * old.view.layers.len() + layer) * old.windows.row_count()
                };
                let source = |place: usize| {
                    like.as_ref()
                        .and_then(|(layer, rows)| Some(first(*layer) + rows.get(place)?))
                };
                sources.extend((0..WINDOW).map(source));
            }
        }
    }
    sources.resize(new.window_rows(), None);
    sources
}

/// The old kind of window that has this outline, turned if need be, and the outline as it lies
/// there.
fn like_kind(outline: &Outline, old: Cells) -> Option<(usize, Outline)> {
    Isometry::all()
        .map(|isometry| image(outline, isometry))
        .find_map(|turned| {
            let kind = old
                .windows
                .kinds
                .iter()
                .position(|kind| places(&kind.outline, &turned).is_some())?;
            Some((kind, turned))
        })
}

/// The old layer that has the planes of a pattern, and there the row of each of the pattern's
/// cells.
fn like_rows(
    planes: &[usize],
    own: usize,
    kind: usize,
    outline: &Outline,
    old: Cells,
) -> Option<(usize, Vec<usize>)> {
    let kind = &old.windows.kinds[kind];
    let reading = places(&kind.outline, outline)?;
    old.view
        .layers
        .iter()
        .enumerate()
        .find_map(|(layer, old_planes)| {
            let old_digit = |&place: &usize| match digit(own, place) {
                0 => Some(0),
                digit => old_planes
                    .iter()
                    .position(|plane| Some(plane) == planes.get(digit - 1))
                    .map(|index| index + 1),
            };
            let digits: Vec<usize> = reading.iter().map(old_digit).collect::<Option<_>>()?;
            let rows = old.windows.rows[kind.first_pattern + pattern(digits.into_iter())];
            Some((
                layer,
                places(outline, &kind.outline)?
                    .into_iter()
                    .map(|place| rows[place].into())
                    .collect(),
            ))
        })
}
