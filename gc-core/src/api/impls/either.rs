//! `Either`.

use either::Either;

container!(Either<L, R>, inert if L::is_inert() && R::is_inert(), |either, tracer| match either {
    Either::Left(value) => tracer.visit(value),
    Either::Right(value) => tracer.visit(value),
});
