// Slow to compile, because of its templates.
#include <iostream>
#include <map>
#include <regex>
#include <string>

int main()
{
    const std::regex word("[a-z]+");
    std::map<std::string, int> counts;
    for (std::string line; std::getline(std::cin, line);)
        for (std::sregex_iterator at(line.begin(), line.end(), word), end; at != end; ++at)
            counts[std::regex_replace(at->str(), std::regex("s$"), "")]++;
    std::cout << counts.size() << '\n';
}
