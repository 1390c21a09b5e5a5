#include <weft/core/check.h>
#include <weft/device/faults.h>

namespace weft {

void throw_fault(const Fault& fault) {
  const auto& [kind, op, place, value, limit, coordinate, shape] = fault;
  if (kind == Fault::Kind::Label)
    fail("{}: label {} in row {} is out of range for {} classes", op, value, place, limit);
  if (kind == Fault::Kind::Index)
    fail("{}: index {} at position {} is out of range for {} rows", op, value, place, limit);
  if (kind == Fault::Kind::AxisIndex)
    fail("{}: index {} at position {} is out of range for an axis of size {}", op, value, place,
         limit);
  if (kind == Fault::Kind::Unmet) throw Error(op);
  if (kind == Fault::Kind::KeyLength)
    fail("attention: key length {} of row {} is out of range for {} keys", value, place, limit);
  fail("{}: sparse entry {} has coordinate {}, which is out of range for shape {}", op, place,
       coordinate, shape);
}

}  // namespace weft
