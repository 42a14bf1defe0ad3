//! The macros that run a kernel made from `map.glsl`, `reduce.glsl` or `scan.glsl`. They fill in
//! the `vka_` fields, which keeps those out of the API.

/// Runs a kernel that includes `<vkarena/map.glsl>`: `out[i] = map(x[i], ..)`.
///
/// It takes a frame, up to three inputs in brackets, the output, the kernel with the fields that
/// its shader adds, and optionally its specialization constants. A generic kernel is written with
/// its type, as in `kernels::AtLeast::<T> { least }`, here and in the other macros.
///
/// ```glsl
/// #version 450
/// #define VKA_X float
/// #define VKA_OUT float
/// #define VKA_ARGS float least;
/// #include <vkarena/map.glsl>
/// float map(float x) { return max(x, least); }
/// ```
///
/// ```ignore
/// ops::map!(&frame, [&x], &mut out, kernels::AtLeast { least: 0.0 })?;
/// ```
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
#[doc(hidden)]
#[macro_export]
macro_rules! __map {
    ($frame:expr, [$($input:expr),* $(,)?], $out:expr, $($kernel:tt)+) => {
        $crate::__operation!(@name map, $frame, [$out], [$($input),*], $($kernel)+)
    };
}

/// Runs a kernel that includes `<vkarena/reduce.glsl>`, and gives its result as a slice of one
/// element that lives as long as the frame.
///
/// It takes a frame, one to three inputs in brackets, the kernel with the fields that its shader
/// adds, and optionally its specialization constants. Empty input gives the identity.
///
/// ```glsl
/// #version 450
/// #define VKA_X float
/// #define VKA_OUT vec2
/// #define VKA_IDENTITY vec2(0.0)
/// #include <vkarena/reduce.glsl>
/// vec2 map(float x) { return vec2(x, x * x); }
/// vec2 combine(vec2 a, vec2 b) { return a + b; }
/// ```
///
/// ```ignore
/// let [sum, squares] = ops::reduce!(&frame, [&x], kernels::Moments {})?.item()?;
/// ```
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
#[doc(hidden)]
#[macro_export]
macro_rules! __reduce {
    ($frame:expr, [$($input:expr),+ $(,)?], $($kernel:tt)+) => {
        $crate::__operation!(@name reduce, $frame, [], [$($input),+], $($kernel)+)
    };
}

/// Runs a kernel that includes `<vkarena/scan.glsl>`: `out[i]` combines the terms up to and
/// including `i`. The arguments are those of [`map!`](crate::ops::map).
///
/// ```glsl
/// #version 450
/// #define VKA_X int
/// #define VKA_OUT int
/// #define VKA_IDENTITY 0
/// #include <vkarena/scan.glsl>
/// int map(int x) { return abs(x); }
/// int combine(int earlier, int later) { return max(earlier, later); }
/// ```
///
/// ```ignore
/// ops::inclusive_scan!(&frame, [&x], &mut peaks, kernels::Peak {})?;
/// ```
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
#[doc(hidden)]
#[macro_export]
macro_rules! __inclusive_scan {
    ($frame:expr, [$($input:expr),+ $(,)?], $out:expr, $($kernel:tt)+) => {
        $crate::__operation!(@name scan, $frame, [$out, INCLUSIVE], [$($input),+], $($kernel)+)
    };
}

/// As [`inclusive_scan!`](crate::ops::inclusive_scan!), but `out[i]` combines the terms before `i`,
/// and `out[0]` is the identity.
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
#[doc(hidden)]
#[macro_export]
macro_rules! __exclusive_scan {
    ($frame:expr, [$($input:expr),+ $(,)?], $out:expr, $($kernel:tt)+) => {
        $crate::__operation!(@name scan, $frame, [$out, EXCLUSIVE], [$($input),+], $($kernel)+)
    };
}

/// The body of the four macros above.
#[doc(hidden)]
#[macro_export]
macro_rules! __operation {
    // Pairs each input with its field.
    (@name $how:ident, $frame:expr, $out:tt, [$($x:expr $(, $y:expr $(, $z:expr)?)?)?], $($kernel:tt)+) => {
        $crate::__operation!(
            @bind $how, $frame, $out, [$(vka_x = $x, $(vka_y = $y, $(vka_z = $z,)?)?)?], $($kernel)+
        )
    };

    // Evaluates each argument once, before any field's name is bound and could shadow a variable.
    (@bind $how:ident, $frame:expr, [$($out:expr $(, $mode:ident)?)?], [$($input:ident = $slice:expr,)*],
     $($kernel:ident)::+ $(::<$element:ty>)? { $($field:ident $(: $value:expr)?),* $(,)? }
     $(, $constants:expr)? $(,)?
    ) => {
        match (
            ::core::convert::identity::<&$crate::Frame<'_>>($frame),
            ($(::core::convert::identity::<&mut $crate::Slice<_>>($out),)?),
            ($(::core::convert::identity::<&$crate::Slice<_>>($slice),)*),
            ($($crate::__operation!(@first $($value,)? $field),)*),
            ($($constants,)?),
        ) {
            (frame, out, ($($input,)*), ($($field,)*), _constants) => $crate::__operation!(
                @$how frame, out, [$($($mode)?)?], [$($input)*],
                (
                    [$($kernel)::+<'_ $(, $element)?>, { 0 $(+ $crate::__operation!(@one $input))* }]
                    [$($field)*]
                    [$(_constants $constants)?]
                )
            ),
        }
    };
    (@one $input:ident) => { 1 };
    (@first $first:expr $(, $other:expr)?) => { $first };

    // These use a labelled block and not a closure, so that `#[track_caller]` reaches through them.
    (@map $frame:ident, $out:ident, [], [$($input:ident)*], $kernel:tt) => {'done: {
        let operands = $crate::__operation!(@operands 'done, $frame, "map!", $(($input $input))* (vka_out $out.0));
        for dispatch in operands.map() {
            let mut out = $crate::__operation!(@try 'done, dispatch.part_mut($out.0));
            $(let $input = $crate::__operation!(@try 'done, dispatch.part($input));)*
            $crate::__operation!(@try 'done, $crate::__operation!(@run AsMap, $frame, dispatch, $kernel, {
                vka_out: &mut *out,
                $($input: &*$input,)*
            }));
        }
        $crate::Result::<()>::Ok(())
    }};

    (@reduce $frame:ident, $out:ident, [], [$($input:ident)+], $kernel:tt) => {'done: {
        let () = $out;
        let operands = $crate::__operation!(@operands 'done, $frame, "reduce!", $(($input $input))+);
        let scratch = $frame.nested();
        let mut reduction = $crate::__operation!(@try 'done, operands.reduce(&scratch));
        while let ::core::option::Option::Some(mut step) = $crate::__operation!(@try 'done, reduction.next_step()) {
            let dispatch = step.dispatch;
            $(let $input = $crate::__operation!(@try 'done, step.inputs.part($input));)+
            $crate::__operation!(@try 'done, $crate::__operation!(@run AsReduce, $frame, dispatch, $kernel, {
                vka_earlier: &*step.earlier,
                vka_totals: &mut *step.totals,
                vka_out: step.out,
                $($input: &*$input,)+
            }));
        }
        $crate::Result::<_>::Ok(reduction.out)
    }};

    (@scan $frame:ident, $out:ident, [$mode:ident], [$($input:ident)+], $kernel:tt) => {'done: {
        let operands = $crate::__operation!(
            @operands 'done, $frame, $crate::__operation!(@called $mode), $(($input $input))+ (vka_out $out.0)
        );
        let (scratch, bytes) = ($frame.nested(), $crate::ops::drive::element_bytes($out.0));
        let (dispatches, mut board) =
            $crate::__operation!(@try 'done, operands.scan(&scratch, bytes, $crate::ops::drive::$mode));
        for dispatch in dispatches {
            let mut out = $crate::__operation!(@try 'done, dispatch.part_mut($out.0));
            $(let $input = $crate::__operation!(@try 'done, dispatch.part($input));)+
            $crate::__operation!(@try 'done, $crate::__operation!(@run AsScan, $frame, dispatch, $kernel, {
                vka_board: &mut *board,
                vka_out: &mut *out,
                $($input: &*$input,)+
            }));
        }
        $crate::Result::<()>::Ok(())
    }};

    // Checks the slices. Each is given with the name of its field.
    (@operands $done:lifetime, $frame:ident, $name:expr, ($field:ident $first:expr) $(($other_field:ident $other:expr))*) => {{
        let operation = $crate::ops::drive::Operation::new($frame, $name);
        let operands = $crate::ops::drive::Operands::new(operation, $crate::__operation!(@called $field), $first)
            $(.and_then(|operands| operands.and($crate::__operation!(@called $other_field), $other)))*;
        $crate::__operation!(@try $done, operands)
    }};

    // The names that error messages use.
    (@called vka_x) => { "the first input" };
    (@called vka_y) => { "the second input" };
    (@called vka_z) => { "the third input" };
    (@called vka_out) => { "the output" };
    (@called INCLUSIVE) => { "inclusive_scan!" };
    (@called EXCLUSIVE) => { "exclusive_scan!" };

    (@try $done:lifetime, $result:expr) => {
        match $result {
            ::core::result::Result::Ok(value) => value,
            ::core::result::Result::Err(error) => break $done ::core::result::Result::Err(error),
        }
    };

    // `$checked` is an alias for the kernel's type. It fails to compile, with a clear message, if
    // the kernel is for another macro or another number of inputs.
    (@run $checked:ident, $frame:ident, $dispatch:ident,
     ([$($kernel:tt)+] [$($field:ident)*] [$($constants:ident $given:expr)?]), { $($bound:tt)* }
    ) => {
        $frame.run(
            $dispatch.grid(),
            $crate::__private::$checked::<$($kernel)+> {
                vka_len: $dispatch.len,
                vka_first: $dispatch.first,
                vka_mode: $dispatch.mode,
                $($bound)*
                $($field,)*
            }
            $(.specialize(::core::clone::Clone::clone(&$constants.0)))?,
        )
    };
}
