#pragma once

// Everything in the library mortar::mortar that a program needs to run models.

#include <mortar/binding.hpp>
#include <mortar/compile.hpp>
#include <mortar/dlpack.hpp>
#include <mortar/error.hpp>
#include <mortar/graph.hpp>
#include <mortar/loop.hpp>
#include <mortar/model_info.hpp>
#include <mortar/operator.hpp>
#include <mortar/session.hpp>
#include <mortar/tensor_io.hpp>
