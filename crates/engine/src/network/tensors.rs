//! One item for each tensor of a network: its description, its numbers, or its handle in a back
//! end.

/// Makes a struct of tensors and of parts, of which each has a list or an option. Their order is
/// that of a training state, so new ones come last.
macro_rules! tensors {
    ($Name:ident { $($(#[$meaning:meta])* $name:ident,)* } $($(#[$role:meta])* $part:ident: $Part:ty = $gather:ident,)*) => {
        #[derive(Clone, Debug)]
        pub struct $Name<T> {
            $($(#[$meaning])* pub $name: T,)*
            $($(#[$role])* pub $part: $Part,)*
        }

        impl<T> $Name<T> {
            pub fn iter(&self) -> impl Iterator<Item = &T> {
                [$(&self.$name),*].into_iter()$(.chain(self.$part.iter().flat_map(|part| part.iter())))*
            }

            pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
                [$(&mut self.$name),*].into_iter()$(.chain(self.$part.iter_mut().flat_map(|part| part.iter_mut())))*
            }

            /// The same tensors with other items, which come in the order of `iter`.
            pub fn with<U>(&self, items: &mut dyn Iterator<Item = U>) -> $Name<U> {
                $Name {
                    $($name: items.next().expect("each tensor has an item"),)*
                    $($part: self.$part.iter().map(|part| part.with(items)).$gather(),)*
                }
            }

            pub fn map<U>(&self, convert: impl FnMut(&T) -> U) -> $Name<U> {
                self.with(&mut self.iter().map(convert))
            }
        }
    };
}

tensors! {
    Tensors {
        hidden_bias,
        value_hidden_weight,
        value_hidden_bias,
        value_out_weight,
        value_out_bias,
        policy_rows,
        policy_scalars,
        /// The rows of the sparse network's NNUE-style accumulator, or the projection from the
        /// residual one's last planes.
        trunk,
    }
    /// The stem, then two for each block.
    convolutions: Vec<Convolution<T>> = collect,
    cells: Option<CellTensors<T>> = next,
    squares: Option<Squares<T>> = next,
}

tensors! {
    Squares {
        /// How much of its own square each hidden unit adds to itself.
        weight,
    }
}

tensors! {
    Convolution { weight, bias, }
}

tensors! {
    CellTensors {
        windows,
        biases,
        /// Each class's weights in the sum of all cells.
        pool,
        /// From the pooled cells into the value head.
        value_weight,
        /// What each role asks of a cell is the bias, plus maps of the hidden vector and of the
        /// value head's.
        query_bias,
        query_hidden,
        query_head,
    }
}
