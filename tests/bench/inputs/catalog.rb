# Strings, hashes and arrays that outgrow Ruby's inline storage, through a JSON round trip.
require "json"
random = Random.new(1)
total = 0
6.times do
  books = Array.new(12_000) do |n|
    { "title" => "volume #{n} of " + "the collected works " * random.rand(1..4),
      "shelf" => "shelf-#{random.rand(500)}", "loans" => Array.new(random.rand(12)) { |i| i * n } }
  end
  shelves = JSON.parse(JSON.generate(books)).group_by { |book| book["shelf"] }
  total += shelves.sum { |_, row| row.map { |book| book["title"].upcase.split.uniq.join("-") }.max.size }
end
puts total
