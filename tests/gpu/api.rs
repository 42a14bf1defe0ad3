//! The frozen signatures, and the traits that every public type has. These tests pass by compiling.

#![allow(clippy::type_complexity, reason = "the types are the point")]

use std::fmt::Debug;
use std::ops::{DerefMut, Range};
use std::panic::Location;
use std::time::Duration;

use vkarena::*;

use crate::shaders::core::Count;

#[test]
fn every_public_type_is_send_sync_and_debug() {
    fn shared<T: Send + Sync + Debug + ?Sized>() {}
    macro_rules! each {
        ($($type:ty),* $(,)?) => { $(shared::<$type>();)* };
    }
    each!(Context, ContextBuilder, Error, DeviceInfo, DeviceKind, Limits, Features);
    each!(MemoryStats, Activity, Holder, HolderKind, Arena, Frame<'_>, Graph, Grid<'_>);
    each!(Buffer<u8>, Slice<u8>, View<'_, u8>, ViewMut<'_, u8>, Download<u8>, Texels<'_>);
    each!(Texture, Image, ImageView<'_>, ImageViewMut<'_>, TextureDesc, Area, Pitch);
    each!(Format, FormatSupport, Encoding, Filter, Address, Coordinates);
    each!(interop::ExistingDevice<'_>, interop::ForeignBuffer, interop::Uses<'_>);
    each!(interop::RawContext<'_>, interop::RawSlice, interop::RawImage, interop::Refused<()>);
    each!(interop::HostPages<u8>, interop::Imported<u8, interop::HostPages<u8>>);
    #[cfg(unix)]
    each!(interop::ExportInfo);
    each!(profile::Profile, profile::Report, profile::Timing, profile::Line);
    each!(runtime::Program, runtime::Call<'_>, runtime::Argument<'_>);
    each!(ops::Random, Padded<[f32; 3]>, Count<'_>, Specialized<Count<'_>>);
}

#[test]
fn views_have_no_destructor_and_owners_dereference_to_the_borrowed_form() {
    fn borrowed_as<T: DerefMut<Target = U>, U: ?Sized>() {}
    fn copied<T: Copy>() {}
    borrowed_as::<Buffer<u8>, Slice<u8>>();
    borrowed_as::<ViewMut<'_, u8>, Slice<u8>>();
    borrowed_as::<Texture, Image>();
    borrowed_as::<ImageViewMut<'_>, Image>();
    copied::<(View<'_, u8>, ImageView<'_>, Grid<'_>, TextureDesc, MemoryStats)>();
    assert!(!std::mem::needs_drop::<(ViewMut<'_, u8>, ImageViewMut<'_>)>());
}

macro_rules! signatures {
    ($($function:expr => $type:ty;)*) => { $(let _: $type = $function;)* };
}

#[allow(dead_code, reason = "it only has to compile")]
#[rustfmt::skip]
fn the_signatures_are_those_of_the_first_release<'a: 'b, 'b>() {
    type T = u32;
    signatures! {
        Error::invalid_argument => fn(String) -> Error;
        Error::other => fn(std::io::Error) -> Error;
        devices => fn() -> Result<Vec<DeviceInfo>>;

        Context::new => fn() -> Result<Context>;
        Context::builder => fn() -> ContextBuilder;
        Context::clone => fn(&Context) -> Context;
        Context::alloc => fn(&Context, usize) -> Result<Buffer<T>>;
        Context::zeros => fn(&Context, usize) -> Result<Buffer<T>>;
        Context::upload => fn(&Context, &[T]) -> Result<Buffer<T>>;
        Context::host_buffer => fn(&Context, usize) -> Result<Buffer<T>>;
        Context::texture => fn(&Context, TextureDesc) -> Result<Texture>;
        Context::upload_texture => fn(&Context, TextureDesc, &[T]) -> Result<Texture>;
        Context::arena => fn(&Context, u64) -> Result<Arena>;
        Context::frame => fn(&Context) -> Frame<'_>;
        Context::record => fn(&Context, fn(&Frame<'_>) -> Result<()>) -> Result<Graph>;
        Context::flush => fn(&Context) -> Result<()>;
        Context::wait => fn(&Context) -> Result<()>;
        Context::wait_timeout => fn(&Context, Duration) -> Result<bool>;
        Context::memory => fn(&Context) -> MemoryStats;
        Context::holders => fn(&Context) -> Vec<Holder>;
        Context::trim => fn(&Context) -> Result<()>;
        Context::shutdown => fn(Context) -> Result<()>;

        ContextBuilder::device => fn(ContextBuilder, &str) -> ContextBuilder;
        ContextBuilder::device_index => fn(ContextBuilder, usize) -> ContextBuilder;
        ContextBuilder::idle_limit => fn(ContextBuilder, u64) -> ContextBuilder;
        ContextBuilder::memory_limit => fn(ContextBuilder, u64) -> ContextBuilder;
        ContextBuilder::validation => fn(ContextBuilder, bool) -> ContextBuilder;
        ContextBuilder::build => fn(ContextBuilder) -> Result<Context>;

        |info| info.name => fn(DeviceInfo) -> String;
        |m| [m.used, m.reserved, m.peak_used, m.peak_reserved, m.driver_allocations]
            => fn(MemoryStats) -> [u64; 5];
        |h| (h.site, h.count, h.bytes) => fn(Holder) -> (&'static Location<'static>, usize, u64);

        Slice::len => fn(&Slice<T>) -> usize;
        Slice::is_empty => fn(&Slice<T>) -> bool;
        Slice::view => fn(&Slice<T>, Range<usize>) -> Result<View<'_, T>>;
        Slice::view_mut => fn(&mut Slice<T>, Range<usize>) -> Result<ViewMut<'_, T>>;
        Slice::split_at_mut => fn(&mut Slice<T>, usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)>;
        Slice::cast => fn(&Slice<T>) -> Result<View<'_, u8>>;
        Slice::cast_mut => fn(&mut Slice<T>) -> Result<ViewMut<'_, u8>>;
        Slice::write => fn(&mut Slice<T>, &[T]) -> Result<()>;
        Slice::read => fn(&Slice<T>, &mut [T]) -> Result<()>;
        Slice::to_vec => fn(&Slice<T>) -> Result<Vec<T>>;
        Slice::item => fn(&Slice<T>) -> Result<T>;
        Slice::download => fn(&Slice<T>) -> Result<Download<T>>;
        Slice::map => fn(&Slice<T>, fn(&[T]) -> bool) -> Result<bool>;
        Slice::map_mut => fn(&mut Slice<T>, fn(&mut [T]) -> bool) -> Result<bool>;
        Buffer::into_cast => fn(Buffer<T>) -> Result<Buffer<u8>>;
        View::into_view => fn(View<'a, T>, Range<usize>) -> Result<View<'a, T>>;
        View::into_split => fn(View<'a, T>, usize) -> Result<(View<'a, T>, View<'a, T>)>;
        View::into_cast => fn(View<'a, T>) -> Result<View<'a, u8>>;
        ViewMut::into_view => fn(ViewMut<'a, T>, Range<usize>) -> Result<ViewMut<'a, T>>;
        ViewMut::into_split => fn(ViewMut<'a, T>, usize) -> Result<(ViewMut<'a, T>, ViewMut<'a, T>)>;
        ViewMut::into_cast => fn(ViewMut<'a, T>) -> Result<ViewMut<'a, u8>>;
        Download::is_ready => fn(&Download<T>) -> Result<bool>;
        Download::wait => fn(Download<T>) -> Result<Vec<T>>;
        Download::wait_into => fn(Download<T>, &mut [T]) -> Result<()>;

        Arena::frame => fn(&mut Arena) -> Frame<'_>;
        Arena::capacity => fn(&Arena) -> u64;
        Arena::high_water => fn(&Arena) -> u64;
        Frame::context => fn(&'b Frame<'a>) -> &'b Context;
        Frame::is_recording => fn(&Frame<'a>) -> bool;
        Frame::nested => fn(&'b Frame<'a>) -> Frame<'b>;
        Frame::alloc => fn(&'b Frame<'a>, usize) -> Result<ViewMut<'b, T>>;
        Frame::zeros => fn(&'b Frame<'a>, usize) -> Result<ViewMut<'b, T>>;
        Frame::upload => fn(&'b Frame<'a>, &[T]) -> Result<ViewMut<'b, T>>;
        Frame::texture => fn(&'b Frame<'a>, TextureDesc) -> Result<ImageViewMut<'b>>;
        Frame::run => fn(&Frame<'a>, Grid<'b>, Count<'b>) -> Result<()>;
        Frame::copy => fn(&Frame<'a>, &Slice<T>, &mut Slice<T>) -> Result<()>;
        Frame::fill => fn(&Frame<'a>, &mut Slice<T>, T) -> Result<()>;
        Graph::replay => fn(&Graph, usize) -> Result<()>;
        Graph::scratch_bytes => fn(&Graph) -> u64;
        Grid::groups => fn([usize; 3]) -> Grid<'a>;
        Grid::indirect => fn(&'a Slice<u32>) -> Grid<'a>;
        |n| [n.into(), [n; 2].into(), [n; 3].into()] => fn(usize) -> [Grid<'a>; 3];
        |n| [n.into(), [n; 2].into(), [n; 3].into()] => fn(u32) -> [Grid<'a>; 3];
        |n| [n.into(), [n; 2].into(), [n; 3].into()] => fn(i32) -> [Grid<'a>; 3];

        TextureDesc::d1 => fn(Format, usize) -> TextureDesc;
        TextureDesc::d2 => fn(Format, [usize; 2]) -> TextureDesc;
        TextureDesc::d3 => fn(Format, [usize; 3]) -> TextureDesc;
        TextureDesc::with_layers => fn(TextureDesc, usize) -> TextureDesc;
        TextureDesc::with_levels => fn(TextureDesc, usize) -> TextureDesc;
        TextureDesc::with_filter => fn(TextureDesc, Filter) -> TextureDesc;
        TextureDesc::with_address => fn(TextureDesc, Address) -> TextureDesc;
        TextureDesc::format => fn(&TextureDesc) -> Format;
        TextureDesc::size => fn(&TextureDesc) -> [usize; 3];
        Image::desc => fn(&Image) -> TextureDesc;
        Image::level => fn(&Image, usize) -> Result<ImageView<'_>>;
        Image::level_mut => fn(&mut Image, usize) -> Result<ImageViewMut<'_>>;
        Image::split_levels_mut => fn(&mut Image, usize) -> Result<(ImageViewMut<'_>, ImageViewMut<'_>)>;
        Image::write => fn(&mut Image, &[T]) -> Result<()>;
        Image::to_vec => fn(&Image) -> Result<Vec<T>>;
        Image::download => fn(&Image) -> Result<Download<T>>;
    }
}
