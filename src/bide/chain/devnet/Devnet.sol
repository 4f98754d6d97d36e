// SPDX-License-Identifier: MIT
// Stand-ins for USDC and Chainlink's feeds. Anyone may mint and set: they are for the devnet only.
pragma solidity ^0.8.30;

contract Token {
    string public name;
    string public symbol;
    uint8 public decimals;
    uint256 public totalSupply;
    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(address => uint256)) public allowance;
    mapping(address => bool) public isBlocked;

    event Transfer(address indexed from, address indexed to, uint256 value);
    event Approval(address indexed owner, address indexed spender, uint256 value);

    constructor(string memory name_, string memory symbol_, uint8 decimals_) {
        (name, symbol, decimals) = (name_, symbol_, decimals_);
    }

    function mint(address to, uint256 value) external {
        totalSupply += value;
        balanceOf[to] += value;
        emit Transfer(address(0), to, value);
    }

    function setBlocked(address account, bool blocked) external {
        isBlocked[account] = blocked;
    }

    function approve(address spender, uint256 value) external returns (bool) {
        allowance[msg.sender][spender] = value;
        emit Approval(msg.sender, spender, value);
        return true;
    }

    function transfer(address to, uint256 value) external returns (bool) {
        return move(msg.sender, to, value);
    }

    function transferFrom(address from, address to, uint256 value) external returns (bool) {
        require(allowance[from][msg.sender] >= value, "amount exceeds allowance");
        allowance[from][msg.sender] -= value;
        return move(from, to, value);
    }

    function move(address from, address to, uint256 value) private returns (bool) {
        require(to != address(0), "transfer to the zero address");
        require(!isBlocked[from] && !isBlocked[to], "account is blocked");
        require(balanceOf[from] >= value, "amount exceeds balance");
        balanceOf[from] -= value;
        balanceOf[to] += value;
        emit Transfer(from, to, value);
        return true;
    }
}

// Its answer is always `age` seconds old, so it stays fresh with nobody updating it.
contract Feed {
    string public description;
    uint8 public decimals;
    int256 public answer;
    uint256 public age;

    constructor(string memory description_, uint8 decimals_, int256 answer_, uint256 age_) {
        (description, decimals, answer, age) = (description_, decimals_, answer_, age_);
    }

    function setAnswer(int256 answer_) external {
        answer = answer_;
    }

    function setAge(uint256 age_) external {
        age = age_;
    }

    function latestRoundData() external view returns (uint80, int256, uint256, uint256, uint80) {
        return (1, answer, block.timestamp - age, block.timestamp - age, 1);
    }
}
